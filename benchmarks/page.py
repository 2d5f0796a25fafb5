"""Shows results: lines for the terminal, and the table and chart of docs/benchmarks.md."""

import json
import platform
import re
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks import CACHE, ROOT
from benchmarks.contest import CORES, LEADERS, Contest, Trial
from benchmarks.entrants import ENTRANTS
from benchmarks.rows import GROUPS, ROWS, Row

Result = dict[str, Any]
START, END = "<!-- results start -->", "<!-- results end -->"
COLUMNS = ("oddsmith", "peer", "ratio", "floor", "gap", "peer gap", "passes", "MB", "peer MB", "fastest peer")
LINE = "{:<18}" + "{:>10}" * 9 + "  {}"
HEADING = LINE.format("row", *COLUMNS)


def stored(row: Row) -> Result:
    path = CACHE / "results" / f"{row.name}.json"
    return dict(json.loads(path.read_text())) if path.exists() else {"skipped": "not run"}


def ratio(result: Result) -> float:
    return float(result["peer"]["seconds"] / result["ours"]["seconds"])


def means(ratios: dict[Row, float]) -> str:
    """With and without the rows whose only peer is a loop written in Python."""
    against_libraries = [value for row, value in ratios.items() if row.peers != ("loop:",)]
    text = f"The geometric mean of the ratios is **{geometric_mean(ratios.values()):.1f}x**"
    if 0 < len(against_libraries) < len(ratios):
        text += f", or **{geometric_mean(against_libraries):.1f}x** without the rows against a Python loop"
    return text + "."


def duration(seconds: float) -> str:
    for scale, unit in ((1, "s"), (1e3, "ms")):
        if seconds * scale >= 0.9995:  # which rounds to 1
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def setting(trial: Trial) -> str:
    entrant = ENTRANTS[trial["peer"].partition(":")[0]]
    if entrant.package == "oddsmith":
        return str(trial["peer"])
    parts = [trial["peer"].replace(":", " ").strip()]
    parts += [f"tol 1e{-trial['digits']}"] if entrant.digits is not None else []
    parts += [f"{trial['threads']} thread{'s' * (trial['threads'] > 1)}"] if entrant.threaded else []
    return ", ".join(parts)


def standing(contest: Contest) -> str:
    best = contest.best
    leader = f"{duration(best['seconds']):>9}  {setting(best)}" if best else "no peer yet"
    untried = f" ({len(contest.untried)} untried)" if contest.untried else ""
    return f"{contest.row.name:<18} {leader}{untried}"


def cells(row: Row, result: Result) -> list[str]:
    if "skipped" in result:
        return ["", "", "", f"{row.floor:g}x", *[""] * 5, f"skipped: {result['skipped']}"]
    sides = result["ours"], result["peer"]
    style = ".4f" if row.task == "tune" else ".0e"
    notes = [setting(result["peer"])]
    notes += ["**our answer missed the target**"] if not result["right"] else []
    return [
        *(duration(side["seconds"]) for side in sides),
        f"{ratio(result):.2f}x" + "*" * (ratio(result) < row.floor),
        f"{row.floor:g}x",
        *("" if side["error"] is None else format(side["error"], style) for side in sides),
        f"{sides[0]['passes']:.3g}" if sides[0]["passes"] else "",
        *("" if row.task == "cluster" else f"{side['memory'] / 1e6:.0f}" for side in sides),
        "; ".join(notes),
    ]


def terminal_line(row: Row, result: Result) -> str:
    return LINE.format(row.name, *cells(row, result))


def table(rows: list[Row]) -> str:
    lines = [["problem", *COLUMNS], ["---", *["---:"] * 9, "---"]]
    lines += [[f"{row.title} (`{row.name}`)", *cells(row, stored(row))] for row in rows]
    return "\n".join("| " + " | ".join(" ".join(cell.split()) for cell in line) + " |" for line in lines)


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {CORES} cores, Python {platform.python_version()}"


def versions() -> str:
    files = (CACHE / "calibration").glob("*.json")
    trials = [trial for file in files for trial in json.loads(file.read_text())["trials"].values()]
    trials += [stored(row).get("ours", {}) for row in ROWS.values()]
    return ", ".join(sorted({trial["version"] for trial in trials if "version" in trial}))


def chart(ratios: dict[Row, float], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + 0.24 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    titles, values = [row.title for row in ratios], list(ratios.values())
    colours = ["#0072B2" if value >= 1 else "#D55E00" for value in values]
    bars = axes.barh(titles, [value - 1 for value in values], left=1, color=colours)
    axes.plot([row.floor for row in ratios], titles, "|", color="#E69F00", ms=11, mew=2, label="floor")
    axes.set(xscale="log", ylim=(len(ratios) - 0.4, -0.6), xlabel="fastest peer's time / oddsmith's time")
    axes.set_xlim(min(*values, 1) / 1.5, max(*values, *(row.floor for row in ratios)) * 1.3)
    axes.secondary_yaxis("right").set_yticks(range(len(bars)), [f"{value:.1f}x" for value in values])
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.legend(loc="upper right")
    path.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "oddsmith"}):
        figure.savefig(path, metadata={"Date": None})


def record_leaders() -> None:
    """Keep each row's winning setting with the source, where a machine with no cache starts from it."""
    leaders = json.loads(LEADERS.read_text())
    for row in ROWS.values():
        if peer := stored(row).get("peer"):
            leaders[row.name] = {key: peer[key] for key in ("peer", "digits", "threads")}
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(leader)}" for name, leader in leaders.items())
    LEADERS.write_text("{\n" + lines + "\n}\n")


def write(docs: Path = ROOT / "docs") -> None:
    """Rewrite the page between its markers, and the chart. Only right answers earn a ratio in either."""
    rows = [row for group in GROUPS.values() for row in group]
    ratios = {row: ratio(result) for row in rows if (result := stored(row)).get("right")}
    if not ratios:
        raise SystemExit("No row has a result yet, so the page is unchanged.")
    short = sum(value < row.floor for row, value in ratios.items())
    parts = [
        f"{means(ratios)} Of {len(rows)} rows, {len(ratios)} have a right answer and count. "
        f"Rows under their floor, marked *: {short}.",
        "![The ratio on each row, and its floor](figures/benchmarks.svg)",
        *(f"### {group.capitalize()}\n\n{table(members)}" for group, members in GROUPS.items()),
        f"Measured on {hardware()}, with {versions()}.",
    ]
    before, rest = (docs / "benchmarks.md").read_text().split(START)
    chart(ratios, docs / "figures" / "benchmarks.svg")
    (docs / "benchmarks.md").write_text("\n\n".join([before + START, *parts, END + rest.split(END)[1]]))
