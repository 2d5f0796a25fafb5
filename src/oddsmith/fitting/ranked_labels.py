"""Whether the classes of a multinomial model seem to be ranks, which the ordinal model would use."""

from oddsmith.model.spec import Spec
from oddsmith.notes import Note
from oddsmith.sources.counting import Tally

# Words that rank, each list from its lowest to its highest.
_SCALES = (
    "none, very low, low, mild, medium, moderate, middle, high, severe, very high",
    "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
    "strongly disagree, disagree, neutral, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "never, rarely, seldom, sometimes, often, usually, always",
    "small, medium, large",
)
_LONGEST_SCALE = 11


def order_notes(tally: Tally, spec: Spec) -> list[Note]:
    if not (2 < len(tally.labels) <= _LONGEST_SCALE and spec.order is None and spec.positive is None):
        return []
    if spec.least_squares or not (order := _likely_order(tally)):
        return []
    text = (
        f"The classes of {spec.target!r} seem to have an order, which this model ignores. If they do, the "
        f"ordinal model has one coefficient for each term (--order {','.join(order)!r}, order=)."
    )
    return [Note(text, "warning" if spec.formula else "decision")]


def _likely_order(tally: Tally) -> list[str]:
    labels = list(tally.labels)
    if all(isinstance(label, int | float) for label in labels):
        # Codes of unordered classes usually count from 0, and ratings from 1.
        is_scale = sorted(labels) == list(range(1, len(labels) + 1))
        return [f"{label:g}" for label in sorted(labels)] if is_scale else []
    words = {str(label).lower().replace("_", " "): str(label) for label in labels}
    for scale in (each.split(", ") for each in _SCALES):
        if words.keys() <= set(scale):
            return [words[word] for word in scale if word in words]
    return [str(label) for label in tally.label_order if label in tally.labels]
