"""`oddsmith scorecard`."""

from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import show_text, tell
from oddsmith.diagnostics.points import Points
from oddsmith.inference.display import Table
from oddsmith.notes import counted
from oddsmith.readers.writing import frame_writer


def run(model_path: str, points: str, output: str | None) -> None:
    check_outputs([None if output == "-" else output], [model_path])
    scale = Points.of(saved_model(model_path), points)
    table, model = scale.table(), scale.model
    if output is not None:
        with frame_writer(output) as write:
            write(table)
        if output != "-":
            tell(f"Wrote {counted(table.height, 'line')} to {output}")
        return
    assert model.classes is not None
    lines = [[label, str(own)] for label, own in table.select("bin", "points").iter_rows()]
    title = f"Scorecard: more points mean a lower chance that {model.target} is {model.classes[1]}"
    print(Table(title, ["bin", "points"], lines).text(), end="\n\n")
    show_text(
        "A row's points are the sum of the first line and of the one line that it meets for each column."
    )
    if model.columns.offset is not None:
        show_text(f"Then take off {scale.per_unit:.6g} times {model.columns.offset[0]}, rounded.")
