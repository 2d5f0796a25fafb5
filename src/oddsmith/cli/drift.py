"""`oddsmith drift`."""

from collections.abc import Sequence
from typing import Any

from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import show_facts, show_json, show_table, show_text, tell_notes
from oddsmith.files.drifting import drift_of_files
from oddsmith.inference.display import Table
from oddsmith.readers.options import ReadOptions

# The credit industry's usual reading of the index.
_STABILITY = ((0.25, "large shift"), (0.1, "some shift"), (0.0, "stable"))
_SHARES = ("missing", "unseen", "out_of_range")


def run(
    model_path: str, data: Sequence[str], label: str | None, memory: int | None, as_json: bool, **reading: Any
) -> None:
    found, notes = drift_of_files(saved_model(model_path), data, ReadOptions(**reading), label, memory)
    tell_notes(notes)
    if as_json:
        show_json(found)
        return
    score = found["score"]
    name = "Mean score" if score["label"] is None else f"Mean score of {score['label']}"
    show_facts(
        [
            ("Rows", f"{found['rows']:,}"),
            (name, f"{score['mean']:.4g}, against {score['training_mean']:.4g} in training"),
            ("PSI of the score", f"{_shown(score['psi'], '.3f')}  {_stability(score['psi'])}"),
        ]
    )
    columns = sorted(
        found["columns"].items(), key=lambda each: (-(each[1]["psi"] or 0), -abs(each[1]["score_change"]))
    )
    header = ["column", "PSI", "", "missing", "unseen", "out of range", "score change", "share of change"]
    show_table(Table("Columns, the least stable first", header, [_line(*each) for each in columns]))
    show_text("A PSI from 0.1 is some shift, and from 0.25 a large one. Chance alone adds about 10 / rows.")


def _line(name: str, figures: dict[str, Any]) -> list[str]:
    return [
        name,
        _shown(figures["psi"], ".3f"),
        _stability(figures["psi"]),
        *(_shown(figures[share], ".1%") for share in _SHARES),
        _shown(figures["score_change"], "+z.3f"),
        _shown(figures["share_of_change"], "z.0%"),
    ]


def _shown(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _stability(psi: float | None) -> str:
    return "" if psi is None else next(words for least, words in _STABILITY if psi >= least)
