"""Time oddsmith against the fastest peer on each row. docs/benchmarks.md gives the method."""

import argparse
import json
import math
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks import CACHE, ROOT, Unavailable, page
from benchmarks.arena import Arena, fingerprint
from benchmarks.contest import Contest, OutOfBudget
from benchmarks.rows import GROUPS, ROWS, Row


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("rows", nargs="*", metavar="ROW", help="rows, or the groups main, sweep and namesakes (default: all)")
    mode("--quick", action="store_true", help="time only oddsmith, against the stored peer time")
    mode("--against", type=Path, metavar="PATH", help="time oddsmith against another checkout of it")
    mode("--search", nargs="*", metavar="PEER", help="search for the best setting of these peers, or all")
    mode("--list", action="store_true", help="show each row's best peer so far, and time nothing")
    mode("--stored", action="store_true", help="show the stored results, and time nothing")
    add("--afresh", action="store_true", help="forget the stored peer settings and optima first")
    add("--budget", type=float, default=math.inf, metavar="S", help="start nothing new after S seconds")
    add("--resume", action="store_true", help="skip the rows that have a result for this very source")
    add("--write", action="store_true", help="rewrite the page and chart from every row's latest result")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS) - set(GROUPS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}; --list shows them")
    if (options.quick or options.against) and (options.write or options.afresh):
        parser.error("a run without the peers can neither --write nor start --afresh")
    if options.against and not (options.against / "src" / "oddsmith").is_dir():
        parser.error(f"{options.against} is not a checkout of oddsmith")
    return options


def search(contests: list[Contest], patterns: list[str]) -> None:
    for contest in contests:
        wanted = [peer for peer in contest.untried if any(fnmatch(peer, pattern) for pattern in patterns)]
        for peer in wanted:
            try:
                contest.search(peer)
            except Unavailable as reason:
                print(f"{contest.row.name}: left out {peer}: {reason}", file=sys.stderr)
            contest.stop_clusters()
        if wanted:
            print(page.standing(contest), flush=True)


def races(
    contests: list[Contest], race: Callable[[Contest], page.Result]
) -> Iterator[tuple[Row, page.Result]]:
    """Each row's result, which is printed as it arrives."""
    print(page.HEADING)
    for contest in contests:
        contest.check_budget()
        try:
            result = race(contest)
        except Unavailable as reason:
            result = {"skipped": str(reason)}
        contest.stop_clusters()
        print(page.terminal_line(contest.row, result), flush=True)
        yield contest.row, result


def race_the_peers(contests: list[Contest], resume: bool) -> None:
    source = fingerprint(ROOT)
    due = [each for each in contests if not resume or page.stored(each.row).get("source") != source]
    for row, result in races(due, Contest.race):
        (CACHE / "results" / f"{row.name}.json").write_text(json.dumps(result | {"source": source}))


def show_means(results: dict[Row, page.Result]) -> None:
    ratios = {row: page.ratio(result) for row, result in results.items() if result.get("right")}
    if len(ratios) > 1:
        print(page.means(ratios).replace("**", ""))


def run(contests: list[Contest], options: argparse.Namespace) -> None:
    if options.list:
        print(*map(page.standing, contests), sep="\n")
    elif options.search is not None:
        search(contests, options.search or ["*"])
    elif options.quick:
        show_means(dict(races(contests, Contest.race_the_clock)))
    elif options.against:
        show_means(dict(races(contests, partial(Contest.race_checkout, tree=options.against.resolve()))))
    else:
        if options.stored:
            lines = (page.terminal_line(each.row, page.stored(each.row)) for each in contests)
            print(page.HEADING, *lines, sep="\n")
        else:
            race_the_peers(contests, options.resume)
        show_means({each.row: page.stored(each.row) for each in contests})


def main() -> None:
    options = parse()
    deadline = time.monotonic() + options.budget
    rows = [row for name in options.rows or GROUPS for row in GROUPS.get(name) or [ROWS[name]]]
    if options.against:  # The floors are against peers. Here, a slower row is marked.
        rows = [replace(row, floor=1) for row in rows]
    (CACHE / "results").mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the workers are stopped.
    arena = Arena()
    try:
        run([Contest(row, arena, options.afresh, deadline) for row in rows], options)
    except OutOfBudget:
        sys.exit("The budget is spent. A search goes on where it stopped, and so does a run with --resume.")
    finally:
        arena.clear()
    if options.write:
        page.write()
        page.record_leaders()


if __name__ == "__main__":
    main()
