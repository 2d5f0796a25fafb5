"""One row's contest: the search for the best peer setting, the scoring, and the timed runs."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks import CACHE, ROOT, Unavailable, formulas, namesakes, outcomes, problems, referee, screens
from benchmarks.arena import Arena
from benchmarks.entrants import ENTRANTS
from benchmarks.rows import LEARNING_RATE, Row, path_lambdas

CORES = len(os.sched_getaffinity(0))
PATIENCE = 90.0  # Seconds for one run, until some peer has set a time to beat.
LONG_RUN = 5.0  # A rival's first run is cold, so it gets another, unless it takes more seconds than this.
LOOSEST, TIGHTEST = -4, 19  # Tolerances are 10**-digits, strictly between these.
LEADERS = ROOT / "benchmarks" / "leaders.json"  # The winning peer setting of each row on the page.
Trial = dict[str, Any]


class OutOfBudget(Exception):
    """The time given to this instalment is spent. Every finished trial is on disk."""


@lru_cache(maxsize=1)
def numbers(problem: str) -> problems.Data:
    X, y = problems.load(problem)
    return problems.as_matrix(X), y


class Contest:
    def __init__(self, row: Row, arena: Arena, fresh: bool = False, deadline: float = math.inf) -> None:
        self.row, self.arena, self.deadline = row, arena, deadline
        self.path = CACHE / "calibration" / f"{row.name}.json"
        self.leader: Trial = json.loads(LEADERS.read_text()).get(row.name, {})
        self.state: dict[str, Any] = {"optima": {}, "trials": {}, "searched": []}
        if self.path.exists() and not fresh:
            self.state = json.loads(self.path.read_text())

    @property
    def best(self) -> Trial | None:
        right = [trial for trial in self.state["trials"].values() if self.is_right(trial)]
        return min(right, key=lambda trial: trial["seconds"], default=None)

    @property
    def untried(self) -> list[str]:
        return [peer for peer in self.row.peers if peer not in self.state["searched"]]

    def is_right(self, trial: Trial) -> bool:
        return "failure" not in trial and (trial["error"] is None or trial["error"] <= self.row.target)

    def check_budget(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfBudget

    def stop_clusters(self) -> None:
        """An idle cluster would slow whatever is timed next."""
        if self.row.task == "cluster":
            self.arena.clear()

    def search(self, peer: str) -> None:
        """Find the peer's loosest tolerance that is right, at each thread count, or run out of time."""
        entrant = ENTRANTS[peer.partition(":")[0]]
        serial = not entrant.threaded or any(name in peer for name in ("liblinear", "sag"))
        counts = [1] if serial or self.row.threads else sorted({CORES, max(1, CORES // 2), 1}, reverse=True)
        fixed = entrant.digits is None or self.row.task in ("tune", "start")
        digits = 4 if fixed or entrant.digits is None else entrant.digits
        if peer == self.leader.get("peer"):
            counts.sort(key=lambda threads: threads != self.leader["threads"])
            digits = self.leader["digits"]
        else:
            self.adopt_leader()
        wrong = LOOSEST  # The tightest tolerance known to fall short.
        for threads in counts:
            enough = TIGHTEST  # The loosest one known to be right, or too slow.
            while wrong < digits < enough:
                trial = self._trial(peer, digits, threads)
                if fixed or ("failure" in trial and wrong == LOOSEST):
                    break
                if "failure" in trial or self.is_right(trial):
                    enough, digits = digits, max(digits - self._stride(trial), wrong + 1)
                else:
                    wrong, digits = digits, max(digits + 1, min(digits + self._stride(trial), enough - 1))
        self.state["searched"].append(peer)
        self._save()

    def adopt_leader(self) -> None:
        """Without any search, take the recorded winner, if it is right on this machine."""
        if self.leader and not self.best:
            self._trial(**self.leader)

    def race(self) -> dict[str, Any]:
        """Alternate our runs with the best peer's."""
        self.adopt_leader()
        if (best := self.best) is None:
            raise Unavailable("no peer has been searched" if self.untried else "no peer reached the target")
        rounds = min(5, 2 + int(1.5 / best["seconds"]))
        result = self._alternate(rounds, partial(self._run, best["peer"], best["digits"], best["threads"]))
        best["seconds"] = min(best["seconds"], result["peer"]["seconds"])  # For `race_the_clock`.
        self._save()
        return result

    def race_the_clock(self) -> dict[str, Any]:
        """Run only oddsmith, against the fastest time that any peer ever made here."""
        if (best := self.best) is None:
            raise Unavailable("no peer time is stored")
        return self._alternate(2, lambda: best)

    def race_checkout(self, tree: Path) -> dict[str, Any]:
        """Alternate our runs with those of another checkout of oddsmith."""
        return self._alternate(3, partial(self._run, f"oddsmith:{tree}", 0, None))

    def _alternate(self, rounds: int, rival: Callable[[], Trial]) -> dict[str, Any]:
        numbers(self.row.problem)  # Missing data stops the row here.
        run = partial(self._run, "oddsmith", 0, None)
        ours, theirs = [run()], []
        for _ in range(0 if "failure" in ours[0] else rounds):
            theirs.append(rival())
            ours.append(run())
            if theirs[-1].get("seconds", math.inf) > LONG_RUN:
                break
        for trial in ours + theirs:
            if "failure" in trial:
                raise Unavailable(f"{trial['peer']} failed: {trial['failure']}")
        # Our first run only loads imports and compiled kernels, which are set-up for peers too.
        us, them = (min(trials, key=lambda trial: trial["seconds"]) for trials in (ours[1:], theirs))
        return {"ours": us, "peer": them, "right": all(map(self.is_right, ours))}

    def _stride(self, trial: Trial) -> int:
        """Digits by which to move the tolerance. The error falls about as its square."""
        error = min(max(trial.get("error") or self.row.target, 1e-15), 1)
        return max(1, int(abs(math.log10(error / self.row.target)) / 2))

    def _trial(self, peer: str, digits: int, threads: int) -> Trial:
        key = f"{peer} 1e{-digits} {threads}"
        if key not in self.state["trials"]:
            self.check_budget()
            numbers(self.row.problem)  # Missing data stops the row here.
            limit = 1.15 * self.best["seconds"] + 0.1 if self.best else PATIENCE
            trial = self._run(peer, digits, threads, limit)
            if not self.best and self.is_right(trial) and trial["seconds"] < 3:  # A cold run sets a soft bar.
                again = self._run(peer, digits, threads, limit)
                trial["seconds"] = min(trial["seconds"], again.get("seconds", math.inf))
            if not trial.get("failure", "over").startswith("over"):  # Broken, not just slow.
                print(f"{self.row.name}: {key} failed: {trial['failure']}", file=sys.stderr)
            self.state["trials"][key] = trial
            self._save()
        return dict(self.state["trials"][key])

    def _run(self, peer: str, digits: int, threads: int | None, limit: float = 2 * PATIENCE) -> Trial:
        trial = self.arena.run(self.row.name, peer, 10.0**-digits, threads, limit)
        if "answer" in trial:
            try:
                trial["error"] = self._error(trial.pop("answer"))
            except (KeyError, ValueError, ArithmeticError) as fault:
                trial["failure"] = f"its answer could not be scored: {fault!r}"
        return trial | {"peer": peer, "digits": digits, "threads": threads}

    def _error(self, answer: dict[str, Any]) -> float | None:
        """The relative objective gap, or the task's own measure where it has no single objective."""
        row = self.row
        if row.task == "start":  # The command chooses its λ and the script does not: nothing to compare.
            return None
        if row.task == "tune":
            return float(answer["log_loss"])
        if row.task == "formula":
            return formulas.error(answer, *formulas.expected(row.problem))
        if row.task == "outcome":
            return formulas.error(answer, *outcomes.expected(row.problem))
        if row.task == "each":
            return screens.error(row.problem, answer)
        X, y = numbers(row.problem)
        W, b = answer["coef"].reshape(-1, X.shape[1]).T, answer["intercept"].ravel()
        if not (np.isfinite(W).all() and np.isfinite(b).all()):
            return math.inf
        if (error := namesakes.error(row.task, X, y, W, b, answer)) is not None:
            return error
        if row.task == "path":
            lambdas = path_lambdas(X, y)
            return referee.path_error(X, y, lambdas, W, b) if len(b) == len(lambdas) else math.inf
        if row.task == "predict":
            return float(abs(answer["probability"][:, 1:] - expit(X[: row.size] @ W + b)).max())
        if row.task == "descent":
            return float(abs(np.append(b, W) - referee.descend(X, y, LEARNING_RATE, row.size)).max())
        if row.task == "summary" and not np.allclose(answer["se"], referee.standard_errors(X, W, b), 1e-5, 0):
            return math.inf
        lam = 1 / answer["C"].item() if "C" in answer else row.lam
        judge = referee.LassoReferee(X, y, lam) if row.l1_ratio else referee.Referee(X, y, row.loss, lam)
        if (key := f"{lam:.10g}") not in self.state["optima"]:
            self.state["optima"][key] = judge.optimum(W, b)
            self._save()
        return float(judge.objective(W, b) / self.state["optima"][key] - 1)

    def _save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        (draft := self.path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(self.state, indent=1))
        draft.replace(self.path)
