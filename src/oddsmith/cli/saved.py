"""The saved model that a command was given."""

from dataclasses import replace

from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.model.file import load_model


def saved_model(path: str, threshold: float | None = None) -> Model:
    try:
        model = load_model(path)
    except OSError as error:
        raise InputError(
            f"Cannot read the model {path}: {error.strerror or error}. Save one with oddsmith fit --model."
        ) from None
    if threshold is None:
        return model
    if not model.family.has_event:
        raise InputError(f"--threshold needs a model of two classes, and {path} is not one. Leave it out.")
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1; got {threshold:g}.")
    return replace(model, threshold=threshold)
