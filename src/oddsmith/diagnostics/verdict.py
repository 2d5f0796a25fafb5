"""From held-out and training losses to a plain verdict."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from oddsmith.notes import listing
from oddsmith.selection.results import Verdict

# Held-out rows must favour the model over the baseline by this much log-likelihood: odds of 20 to 1.
_LEAST_GAIN = 3.0
# Overfit: this share of what was gained on the training rows is lost on new ones.
_LOST_SHARE = 1 / 3
# Underfit: the model removes less than this share of the baseline's loss.
_WEAK_SHARE = 0.05
# Once this little of the baseline's loss is left, no rival is worth a mention.
_NEGLIGIBLE_SHARE = 1e-9

TOO_FEW_ROWS = Verdict(
    "unknown",
    "Too few rows or groups can be held out, so nothing is known about how the model does on new rows.",
    "Collect more rows, of the rarest class above all.",
)


class Rival(NamedTuple):
    """Other settings that did plainly better on left-out rows."""

    strength: float
    degree: int
    cut: float
    """The share of the loss that they remove."""


@dataclass(frozen=True)
class Evidence:
    loss_name: str
    training: float
    held_out: float
    baseline: float
    gain_error: float
    """The standard error of `baseline - held_out`, between folds."""
    log_likelihood_gain: float
    strength: float
    strength_was_chosen: bool = True
    better_strength: Rival | None = None
    better_degree: Rival | None = None
    leaks: tuple[str, ...] = ()

    @property
    def has_learnt(self) -> bool:
        return self.log_likelihood_gain > _LEAST_GAIN and self.baseline - self.held_out > self.gain_error

    @property
    def memorises(self) -> bool:
        lost = self.held_out - self.training
        return lost > max(_LOST_SHARE * (self.baseline - self.training), 2 * self.gain_error)


def verdict_on(evidence: Evidence) -> Verdict:
    verdict = _against_rivals(evidence) or _on_its_own(evidence)
    name, losses = evidence.loss_name, [evidence.held_out, evidence.training, evidence.baseline]
    if name == "squared error":  # its root is in the user's units
        name, losses = "RMSE", [sqrt(loss) for loss in losses]
    held_out, training, baseline = (
        f"{loss:,.0f}" if 100 <= loss < 1e15 else f"{loss:.3g}" for loss in losses
    )
    figures = f"The {name} is {held_out} on held-out rows, {training} on training rows, "
    figures += f"and {baseline} with no features."
    leaks = f"First check that {listing(evidence.leaks)} would be known at the time of prediction. "
    return Verdict(verdict.kind, f"{verdict.text} {figures}", leaks * bool(evidence.leaks) + verdict.advice)


def _against_rivals(evidence: Evidence) -> Verdict | None:
    if evidence.held_out <= _NEGLIGIBLE_SHARE * evidence.baseline:
        return None
    if rival := evidence.better_strength:
        advice = f"Leave out --lambda, so that λ is chosen: that cuts the loss by about {rival.cut:.0%}."
        if rival.strength > evidence.strength:
            return Verdict(
                "overfit", "The model is overfit: its penalty is too weak to keep out noise.", advice
            )
        if evidence.training < evidence.baseline:
            return Verdict("underfit", "The model is underfit: its penalty is too strong.", advice)
    if rival := evidence.better_degree:
        return Verdict(
            "underfit",
            "The model is underfit: it misses curves or interactions that are in the data.",
            f"Try --degree auto: degree {rival.degree} cuts the loss by about {rival.cut:.0%}.",
        )
    return None


def _on_its_own(evidence: Evidence) -> Verdict:
    if not evidence.has_learnt:
        return Verdict(
            "nothing learnt",
            "Nothing was learnt: on new rows the model does not clearly beat one with no features.",
            "Look for features that bear on the target, or collect more rows: weak effects need many.",
        )
    if evidence.memorises:
        penalty = (
            "try --l1-ratio 1" if evidence.strength_was_chosen else "leave out --lambda, so that λ is chosen"
        )
        return Verdict(
            "overfit",
            "The model is overfit: it does much better on its training rows than on new ones.",
            f"Trust only the held-out figures. Collect more rows, drop weak features, or {penalty}.",
        )
    if evidence.baseline - evidence.held_out < _WEAK_SHARE * evidence.baseline:
        return Verdict(
            "underfit",
            "The model is underfit: what it learnt holds on new rows, but explains little.",
            "Add features that bear on the target. More rows of the same features will not help much.",
        )
    return Verdict(
        "good",
        "The fit is good: the model clearly beats one with no features, and holds up on new rows.",
        "Use it as it is. Further gains are most likely to come from new features.",
    )
