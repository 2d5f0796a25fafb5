"""Time oddsmith against the fastest peer on each row. docs/benchmarks.md gives the method."""

import argparse
import compileall
import json
import math
import signal
import sys
import time
from contextlib import suppress

from benchmarks import CACHE, ROOT, Unavailable, page
from benchmarks.arena import Arena
from benchmarks.contest import Contest, OutOfBudget
from benchmarks.rows import GROUPS, ROWS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="rows, or the groups main and sweep (default: all)")
    add("--list", action="store_true", help="show each row's best peer so far, and time nothing")
    add("--quick", action="store_true", help="time only oddsmith, against the stored peer time")
    add("--calibrate", action="store_true", help="only search for the best peers")
    add("--recalibrate", action="store_true", help="forget the stored peer settings and optima first")
    add("--budget", type=float, default=math.inf, metavar="S", help="pause the search after S seconds")
    add("--write", action="store_true", help="rewrite the page and chart from every row's latest result")
    add("--stored", action="store_true", help="show the stored results, and time nothing")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS) - set(GROUPS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}; --list shows them")
    if options.quick and (options.write or options.recalibrate):
        parser.error("--quick runs no peer, so it can neither --write nor --recalibrate")
    return options


def calibrate(contests: list[Contest]) -> None:
    """Every row's first peer, then every second one, and so on: a paused search leaves all rows usable."""
    for rank in range(max(len(contest.row.peers) for contest in contests)):
        for contest in contests:
            for peer in set(contest.row.peers[rank : rank + 1]) & set(contest.untried):
                try:
                    contest.search(peer)
                    print(f"tried {peer}; {page.standing(contest)}", file=sys.stderr)
                except Unavailable as reason:
                    print(f"{contest.row.name}: left out {peer}: {reason}", file=sys.stderr)
                finally:
                    if contest.row.task == "cluster":
                        contest.arena.clear()


def race(contest: Contest, quick: bool) -> None:
    try:
        result = contest.race(quick)
    except Unavailable as reason:
        result = {"skipped": str(reason)}
    if contest.row.task == "cluster":
        contest.arena.clear()
    print(page.terminal_line(contest.row, result), flush=True)
    if not quick:
        (CACHE / "results" / f"{contest.row.name}.json").write_text(json.dumps(result))


def main() -> None:
    options = parse()
    deadline = time.monotonic() + options.budget
    rows = [row for name in options.rows or GROUPS for row in GROUPS.get(name) or [ROWS[name]]]
    (CACHE / "results").mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the workers are stopped.
    arena = Arena()
    contests = [Contest(row, arena, options.recalibrate, deadline) for row in rows]
    try:
        if options.list:
            print(*map(page.standing, contests), sep="\n")
        elif options.stored:
            print(page.HEADING, *(page.terminal_line(row, page.stored(row)) for row in rows), sep="\n")
        else:
            with suppress(OutOfBudget):
                if not options.quick:
                    calibrate(contests)
            if not options.calibrate:
                compileall.compile_dir(ROOT / "src", quiet=2)
                print(page.HEADING)
                for contest in contests:
                    race(contest, options.quick)
    finally:
        arena.clear()
    if options.write:
        page.write()


if __name__ == "__main__":
    main()
