"""What the cross-validating estimators share: from their parameters to the trials of each λ."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.release import SCORERS_SEE_CLASS_WEIGHTS
from oddsmith.estimators.scorers import ScoredFolds, Scorer, told_of_classes, with_usable_weights
from oddsmith.estimators.splitters import Splits, roles_of, splitter_of
from oddsmith.fitting import MemorySource
from oddsmith.fitting.choosing import LambdaSearch, ValidationCurve
from oddsmith.fitting.fit import prepared
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.profiling import without_profiles
from oddsmith.notes import listing
from oddsmith.selection.cross_validation import CrossValidation
from oddsmith.selection.trials import CVScorer, Trial, best_of, stacked
from oddsmith.solvers import Solution
from oddsmith.sources.dependence.frequencies import with_weights_judged
from oddsmith.tuning.choices import Tuning

FOLD_GAP = 2e-7
"""Scores are reported, so folds are solved more finely than choosing λ alone would need."""
# The log loss of a row whose class was given no chance, clipped as scikit-learn's is.
_CLIPPED_LOSS = -np.log(np.finfo(float).eps)


@dataclass(frozen=True)
class FitArguments:
    """The arguments of `fit`."""

    X: Any
    y: Any
    sample_weight: Any
    offset: Any
    groups: Any
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Searcher:
    """Tries λ for one estimator on one set of rows."""

    estimator: "Searching"
    problem: Problem
    tuning: Tuning
    splits: Splits | None
    """None leaves the method to us."""
    scorer: Scorer | None
    """None for the model's own loss."""

    def curve(self, l1_ratio: float) -> ValidationCurve | None:
        problem = replace(self.problem, spec=replace(self.problem.spec, l1_ratio=l1_ratio))
        search, splits = LambdaSearch(problem, self.tuning), self.splits
        if splits is None:
            curve = search.curve()
            return curve and replace(curve, settles=False)
        n_rows, n_folds = splits.roles.shape
        units = [problem.objectives(1.0, l1_ratio, fold) for fold in range(n_folds)]
        folds = CrossValidation(units, FOLD_GAP, keeps_fits=True)
        cv_scorer: CVScorer = partial(_mean_of_folds, folds, splits.unseen_shares(problem))
        if self.scorer is not None:
            cv_scorer = ScoredFolds(cv_scorer, self.scorer, partial(self._fitted, l1_ratio), splits.is_scored)
        return ValidationCurve(problem, f"{n_folds}-fold cross-validation", search.trials(cv_scorer), n_rows)

    def best(self, trials: Sequence[Trial]) -> Trial:
        """As in scikit-learn, a tie goes to the λ that the user listed first."""
        best = best_of(trials)
        listed = self.tuning.strengths
        if listed is None or self.tuning.extend:
            return best
        tied = (trial for trial in trials if trial.held_out == best.held_out)
        return min(tied, key=lambda trial: list(listed).index(trial.strength), default=best)

    @without_profiles()
    def _fitted(self, l1_ratio: float, solutions: Sequence[Solution], strength: float) -> Estimator:
        assert self.scorer is not None
        model = self.problem.model(solutions, strength, l1_ratio)
        quiet = replace(model, record=replace(model.record, notes=()))
        return self.estimator._for_scorer()._adopt(quiet, self.scorer.y)


def _mean_of_folds(cv_scorer: CVScorer, unseen_shares: Array, strengths: Sequence[float]) -> list[Trial]:
    """As in scikit-learn, every fold counts the same. The mean of their fits stands for that of all rows."""
    trials = []
    for trial in cv_scorer(strengths):
        losses = np.where(unseen_shares == 1, 0.0, np.asarray(trial.by_fold))
        losses += unseen_shares * (_CLIPPED_LOSS - losses)
        theta = stacked(mean_fit(trial.fold_fits))
        trials.append(replace(trial, held_out=float(np.nanmean(losses)), by_fold=losses, theta=theta))
    return trials


def mean_fit(fits: Sequence[Sequence[Solution]]) -> list[Solution]:
    """Over the folds, for each output."""
    return [
        replace(own[0], theta=np.mean([each.theta for each in own], axis=0))
        for own in zip(*fits, strict=True)
    ]


class Searching(Estimator):
    """An estimator that chooses its own penalty, and passes metadata on to its splitter and its scorer."""

    cv: Any
    scoring: Any = None
    random_state: Any
    _scores_with_class_weights = SCORERS_SEE_CLASS_WEIGHTS

    # Under metadata routing it is the splitter that asks for groups.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"groups": UNUSED}

    def _tuning_of(self, strengths: Sequence[float] | None, extend: bool = False) -> Tuning:
        seed = self.random_state
        if not (seed is None or isinstance(seed, Integral)):
            seed = check_random_state(seed).randint(2**31)
        # In memory any number of folds goes to a splitter, but it is checked here all the same.
        folds = int(self.cv) if isinstance(self.cv, Integral) else None
        return Tuning(folds=folds, seed=int(seed or 0), strengths=strengths, extend=extend)

    @contextmanager
    def _searcher(
        self, given: FitArguments, tuning: Tuning, scoring: Any, cv: Any, split: bool
    ) -> Iterator[Searcher]:
        """`scoring` is None for the model's own loss. Without `split`, the choice of folds is left to us."""
        X, y, spec = given.X, given.y, self._spec_for(given.y)
        weights = given.sample_weight
        if weights is None and scoring is not None and spec.class_weight and self._scores_with_class_weights:
            weights = 1.0  # so that routing says whether the scorer takes the class weights
        for_splitter, for_scorer = self._routed("fit", weights, given.params)
        if scoring is not None and given.offset is not None:
            raise InputError("A scorer cannot be told of an offset. Use the default scoring.")
        source = self._source(X, y, spec.task, given.sample_weight, given.offset, given.groups)
        tuning, splits = with_weights_judged(source, tuning), None
        if not (isinstance(source, MemorySource) and source.resident):
            if scoring is not None or not (cv is None or isinstance(cv, Integral)):
                raise InputError(
                    "Rows on a cluster or a device need the default scoring, and cv as None or a number."
                )
        elif split:
            metadata = for_splitter if given.groups is None else {"groups": given.groups} | for_splitter
            splitter = splitter_of(cv, source.chunk, tuning.seed)
            splits = Splits.of(source.chunk, roles_of(splitter, source.chunk, X, y, metadata))
            source = splits.source
        with prepared(source, spec) as problem:
            scorer = None if scoring is None else self._scorer(scoring, given, for_scorer, problem, splits)
            yield Searcher(self, problem, tuning, splits, scorer)

    def _for_scorer(self) -> Self:
        """A copy with no scoring, or a scorer that called its `score` would be calling itself."""
        unscored = copy(self)
        unscored.scoring = None
        return unscored

    def _scorer(
        self,
        scoring: Any,
        given: FitArguments,
        metadata: dict[str, Any],
        problem: Problem,
        splits: Splits | None,
    ) -> Scorer:
        score, classes = check_scoring(self, scoring), problem.classes
        metadata = with_usable_weights(score, metadata)
        if classes is not None:
            score = told_of_classes(score, classes.labels)
        if splits and (weights := metadata.get("sample_weight")) is not None:
            has_class_weights = problem.spec.class_weight and self._scores_with_class_weights
            if has_class_weights or np.ndim(weights) == 0:
                row_weights = splits.weights(problem) if has_class_weights else splits.chunk.row_weights
                metadata = metadata | {"sample_weight": row_weights}
        return Scorer(score, given.X, given.y, metadata)

    def _routed(
        self, method: str, sample_weight: Any, params: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """What a call of `method` passes on to the splitter, and to the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weights, **params)
            # A default scoring always takes the weights.
            for_scorer = weights if self.scoring is None else dict(routed["scorer"].get("score", {}))
            return dict(routed["splitter"].get("split", {})), for_scorer
        if params:
            raise InputError(
                f"Passing {listing(list(params))} to {type(self).__name__}.{method} is only supported if "
                "enable_metadata_routing=True, which sklearn.set_config sets."
            )
        return {}, weights

    def get_metadata_routing(self) -> Any:
        """Where `fit` and `score` pass metadata on, for scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        scorer = None if self.scoring is None else check_scoring(self, self.scoring)
        to_splitter = MethodMapping().add(caller="fit", callee="split")
        to_scorer = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(splitter=self.cv if hasattr(self.cv, "split") else None, method_mapping=to_splitter)
        return router.add(scorer=scorer, method_mapping=to_scorer)
