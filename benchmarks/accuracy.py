"""The additive model's accuracy and speed, beside the stored peers. docs/accuracy.md gives the method."""

import argparse
import re
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import pandas as pd

import oddsmith
from benchmarks import ROOT
from benchmarks.accuracy_peers import CREDIT, NUMBERS, TABLES, THREADS, TWO_CLASSES, Predict, Table, stored
from benchmarks.page import duration, hardware

PAGE = ROOT / "docs" / "accuracy.md"
SEEDS = 20
SIZES = {"rows": 20_000, "columns": 30, "levels": 100, "classes": 3}


def markdown(heading: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(heading) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (heading, rule, *lines))


def predictor(model: Any) -> Predict:
    return getattr(model, "predict_proba", model.predict)


def additive(table: Table, **options: Any) -> Any:
    kind = oddsmith.AdditiveRegressor if table.name in NUMBERS else oddsmith.AdditiveClassifier
    return kind(n_jobs=THREADS, **options)


def linear(table: Table) -> Predict:
    kind = oddsmith.RidgeCV if table.name in NUMBERS else oddsmith.LogisticRegressionCV
    return predictor(kind(standardize=True, missing="impute").fit(table.X, table.y))


def seconds(model: Any, X: Any, y: Any, runs: int = 3) -> float:
    """The median of some fits, which leave the model fitted."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def tables() -> str:
    peers, lines, ratios = stored(), [], []
    for table in map(Table.read, TABLES):
        model, trees, ebm = additive(table), peers["lightgbm"][table.name], peers["ebm"].get(table.name, {})
        spent = seconds(model, table.X, table.y)
        ours, straight = table.loss(predictor(model)), table.loss(linear(table))
        losses = [each and each / trees["loss"] for each in (ours, straight, ebm.get("loss"))]
        speeds = [each and each / spent for each in (trees["seconds"], ebm.get("seconds"))]
        ratios += [[*losses, *speeds]] * (table.name in TWO_CLASSES)
        own = table.name, f"{len(table.y):,}", f"{ours:.4g}", duration(spent)
        lines.append([*own, *_shown(*losses, *speeds)])
    means = [geometric_mean(filter(None, column)) for column in zip(*ratios, strict=True)]
    bold = [f"**{each}**" for each in _shown(*means)]
    lines.insert(len(TWO_CLASSES), ["**geometric mean**", "", "", "", *bold])
    heading = ["table", "rows", "test loss", "fit", "additive", "linear", "EBM"]
    return markdown([*heading, "speed over LightGBM", "speed over EBM"], lines)


def _shown(*ratios: float | None) -> list[str]:
    styles = ["{:.3f}"] * 3 + ["{:.0f}x"] * 2
    return [style.format(ratio) if ratio else "" for style, ratio in zip(styles, ratios, strict=True)]


def scorecards() -> str:
    peer, found = stored()["optbinning"], {}
    for table in map(Table.read, CREDIT):
        model, theirs = additive(table, steps=True, monotone="auto"), peer[table.name]
        speed = theirs["seconds"] / seconds(model, table.X, table.y)
        found[table.name] = table.gini(model.predict_proba), theirs["gini"], speed
    ours, others, speeds = zip(*found.values(), strict=True)
    found["**mean**"] = mean(ours), mean(others), geometric_mean(speeds)
    lines = ([name, f"{a:.3f}", f"{b:.3f}", f"{speed:.1f}x"] for name, (a, b, speed) in found.items())
    return markdown(["table", "test Gini", "optbinning's", "speed over optbinning"], lines)


def _straight_table(name: str, rows: int, slope: float, seed: int) -> Table:
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows + 5000, 10))).add_prefix("x")
    y = X @ random.normal(0, slope, 10) + random.logistic(size=len(X))
    y = y if name in NUMBERS else y > 0
    return Table(name, X[:rows], y[:rows], X[rows:], y[rows:])


def straight() -> str:
    def ratio(like: str, rows: int, slope: float) -> str:
        drawn = [_straight_table(like, rows, slope, seed) for seed in range(SEEDS)]
        ours = mean(each.loss(predictor(additive(each).fit(each.X, each.y))) for each in drawn)
        return f"{ours / mean(each.loss(linear(each)) for each in drawn):.3f}"

    cases = [(rows, truth, slope) for rows in (1000, 200) for truth, slope in (("noise", 0), ("linear", 0.5))]
    lines = (
        [f"{truth}, {rows:,} x 10", *(ratio(like, rows, slope) for like in (TWO_CLASSES[0], NUMBERS[0]))]
        for rows, truth, slope in cases
    )
    return markdown(["data", "two classes", "regression"], lines)


def _curved_table(rows: int, columns: int, levels: int, classes: int) -> tuple[pd.DataFrame, Any]:
    random = np.random.default_rng(0)
    X, codes = random.normal(size=(rows, columns - 1)), random.integers(levels, size=rows)
    effects = np.column_stack([np.sin(2 * X[:, 0]), X[:, 1] * X[:, 2], abs(X[:, 3]), X[:, 4:] / columns**0.5])
    scores = effects @ random.normal(0, 0.7, (effects.shape[1], classes))
    scores += random.normal(0, 0.5, (levels, classes))[codes] + random.gumbel(size=scores.shape)
    return pd.DataFrame(X).add_prefix("x").assign(shop=pd.Categorical(codes)), scores.argmax(axis=1)


def _peak_megabytes(model: Any, X: Any, y: Any) -> float:
    """What a fit allocates at most, beside the table. Tracing slows it, so this is a fit of its own."""
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def scaling() -> str:
    def measured(**larger: int) -> tuple[float, float]:
        fit = oddsmith.AdditiveClassifier(n_jobs=THREADS), *_curved_table(**SIZES | larger)
        return seconds(*fit, runs=1), _peak_megabytes(*fit)

    base_time, base_peak = min(measured(), measured())
    title = ", ".join(f"{size:,} {name}" for name, size in SIZES.items())
    lines = [[title, duration(base_time), "", f"{base_peak:.0f}", ""]]
    for name, size in SIZES.items():
        spent, peak = measured(**{name: 10 * size})
        shown = duration(spent), f"{spent / base_time:.1f}x", f"{peak:.0f}", f"{peak / base_peak:.1f}x"
        lines.append([f"ten times the {name}", *shown])
    return markdown(["size", "fit", "growth", "peak MB", "growth"], lines)


PARTS: dict[str, Callable[[], str]] = {
    each.__name__: each for each in (tables, scorecards, straight, scaling)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--write", action="store_true", help="rewrite these parts of the page")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", oddsmith.DataWarning)  # test rows have a few new levels
    print(hardware())
    for name in options.parts or PARTS:
        text = PARTS[name]()
        print(f"\n{text}", flush=True)
        if options.write:
            between = rf"(?s)(?<=<!-- {name} start -->).*(?=<!-- {name} end -->)"
            PAGE.write_text(re.sub(between, f"\n\n{text}\n\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
