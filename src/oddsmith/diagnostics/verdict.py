"""From held-out and training losses to a plain verdict."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple

from oddsmith.diagnostics.assessment import Verdict
from oddsmith.notes import listing

# Held-out rows must favour the model over the baseline by this much log-likelihood: odds of 20 to 1.
_LEAST_GAIN = 3.0
# Overfit: this share of what was gained on the training rows is lost on new ones.
_LOST_SHARE = 1 / 3
# Unstable: the latest rows lose that share too, or have a loss this much higher, by so many standard errors.
_HIGHER_SHARE, _BEYOND_LUCK = 0.1, 3.0
# A few rows give rough standard errors, so the shortfall must also add up to this many rows' baseline loss.
_FEWEST_ROWS_WORTH = 10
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
    """Another λ that did plainly better on left-out rows."""

    strength: float
    cut: float
    """The share of the loss that it removes."""


class LinearFit(NamedTuple):
    strength: float
    strength_was_chosen: bool
    better_strength: Rival | None
    cut_by_curves: float | None
    """The share of the loss that the additive model removes, where that is plain."""


@dataclass(frozen=True)
class HeldOutLoss:
    """The mean loss of a model on rows that it has not seen, beside that of a model with no features."""

    cases: int
    loss: float
    baseline: float
    loss_error: float
    gain_error: float
    """The standard errors, between folds, of `loss` and of `gain`."""
    log_likelihood_gain: float
    by_group: bool = False
    """Whether rows depend on each other, so that the log-likelihood overstates what they show."""

    @property
    def gain(self) -> float:
        return self.baseline - self.loss

    @property
    def has_learnt(self) -> bool:
        errors = 2 if self.by_group else 1
        return self.log_likelihood_gain > _LEAST_GAIN and self.gain > errors * self.gain_error

    def is_worse_than(self, usual: "HeldOutLoss") -> bool:
        """Whether it keeps much less of the gain, or has a much higher loss, beyond what luck explains."""
        expected_gain = usual.gain * self.baseline / usual.baseline
        loses_gain = self._is_real(expected_gain - self.gain, _LOST_SHARE * expected_gain, self.gain_error)
        material_rise = max(_LOST_SHARE * usual.gain, _HIGHER_SHARE * usual.loss)
        return loses_gain or self._is_real(self.loss - usual.loss, material_rise, self.loss_error)

    def _is_real(self, shortfall: float, material: float, error: float) -> bool:
        return shortfall > max(
            material, _BEYOND_LUCK * error, _FEWEST_ROWS_WORTH * self.baseline / self.cases
        )


@dataclass(frozen=True)
class Grounds:
    """All that a verdict rests on."""

    loss_name: str
    training: float
    held_out: HeldOutLoss
    has_offset: bool = False
    linear: LinearFit | None = None
    leaks: tuple[str, ...] = ()
    latest: tuple[str, HeldOutLoss] | None = None
    """A date column, and the loss on its latest rows."""

    @property
    def memorises(self) -> bool:
        held_out = self.held_out
        lost = held_out.loss - self.training
        return lost > max(_LOST_SHARE * (held_out.baseline - self.training), 2 * held_out.gain_error)


def verdict_on(grounds: Grounds) -> Verdict:
    verdict = _over_time(grounds) or _against_rivals(grounds) or _on_its_own(grounds)
    if grounds.leaks:
        verdict = _with_leaks(verdict, listing(grounds.leaks))
    return replace(verdict, text=f"{verdict.text} {_figures(grounds)}")


def _with_leaks(verdict: Verdict, names: str) -> Verdict:
    check = f"First check that {names} would be known at the time of prediction."
    if verdict.kind != "good":
        return replace(verdict, advice=f"{check} {verdict.advice}")
    text = f"The fit is too good to trust: {names} alone all but gives the target away."
    return Verdict("leak", text, f"{check} If not, leave it out with --drop and fit again.")


def _figures(grounds: Grounds) -> str:
    is_squared = grounds.loss_name == "squared error"  # whose root is in the user's units

    def shown(loss: float) -> str:
        loss = sqrt(loss) if is_squared else loss
        return f"{loss:,.0f}" if 100 <= loss < 1e15 else f"{loss:.3g}"

    text = (
        f"The {'RMSE' if is_squared else grounds.loss_name} is {shown(grounds.held_out.loss)} on held-out "
        f"rows, {shown(grounds.training)} on training rows, and {shown(grounds.held_out.baseline)} with "
        f"{'the offset alone' if grounds.has_offset else 'no features'}."
    )
    if grounds.latest is None:
        return text
    column, latest = grounds.latest
    against = f"{shown(latest.loss)}, against {shown(latest.baseline)}"
    return f"{text} On the latest rows by {column!r} it is {against}."


def _over_time(grounds: Grounds) -> Verdict | None:
    if grounds.latest is None or not grounds.held_out.has_learnt:
        return None
    column, latest = grounds.latest
    if latest.loss <= _NEGLIGIBLE_SHARE * latest.baseline or not latest.is_worse_than(grounds.held_out):
        return None
    how = "does much worse" if latest.has_learnt else "does not beat a model with no features"
    return Verdict(
        "unstable",
        f"The model does not hold up over time: fitted to the earlier rows, it {how} on the latest.",
        f"Trust only the figures of the latest rows. Look for what changed, and fit with --time {column}.",
    )


def _against_rivals(grounds: Grounds) -> Verdict | None:
    linear, held_out = grounds.linear, grounds.held_out
    if linear is None or held_out.loss <= _NEGLIGIBLE_SHARE * held_out.baseline:
        return None
    if rival := linear.better_strength:
        advice = f"Leave out --lambda, so that λ is chosen: that cuts the loss by about {rival.cut:.0%}."
        if rival.strength > linear.strength:
            return Verdict(
                "overfit", "The model is overfit: its penalty is too weak to keep out noise.", advice
            )
        if grounds.training < grounds.held_out.baseline:
            return Verdict("underfit", "The model is underfit: its penalty is too strong.", advice)
    if cut := linear.cut_by_curves:
        return Verdict(
            "underfit",
            "The model is underfit: it misses curves or interactions that are in the data.",
            f"Curves cut the loss by about {cut:.0%}. The default model has them: leave out --linear, "
            "and any other flag that asks for plain terms. Or try --degree auto, or ns( ) in a formula.",
        )
    return None


def _on_its_own(grounds: Grounds) -> Verdict:
    if not grounds.held_out.has_learnt:
        return Verdict(
            "nothing learnt",
            "Nothing was learnt: on new rows the model does not clearly beat one with no features.",
            "Look for features that bear on the target, or collect more rows: weak effects need many.",
        )
    if grounds.memorises:
        return Verdict(
            "overfit",
            "The model is overfit: it does much better on its training rows than on new ones.",
            "Trust only the held-out figures. Collect more rows, drop weak features, "
            f"or {_simpler(grounds.linear)}.",
        )
    if grounds.held_out.gain < _WEAK_SHARE * grounds.held_out.baseline:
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


def _simpler(linear: LinearFit | None) -> str:
    if linear is None:
        return "try --pairs 0 or --linear"
    return "try --l1-ratio 1" if linear.strength_was_chosen else "leave out --lambda, so that λ is chosen"
