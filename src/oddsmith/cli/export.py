"""`oddsmith export`."""

import sys

from oddsmith.atomic import replacing
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import tell
from oddsmith.errors import InputError
from oddsmith.export.onnx_model import to_onnx
from oddsmith.export.sql import to_sql


def run(model_path: str, to: str, dialect: str | None, table: str | None, output: str | None) -> None:
    output = None if output == "-" else output
    check_outputs([output], [model_path])
    if to == "onnx" and (dialect or table):
        raise InputError("--dialect and --table are for --to sql. Leave them out.")
    model = saved_model(model_path)
    if to == "onnx":
        made = to_onnx(model).SerializeToString()
    else:
        made = f"{to_sql(model, 'data' if table is None else table, dialect or 'sqlite')}\n".encode()
    if output is not None:
        with replacing(output) as draft:
            draft.write_bytes(made)
        tell(f"Wrote the model to {output}")
    elif sys.stdout.isatty() and not (to == "sql" and made.decode().replace("\n", "").isprintable()):
        raise InputError("This holds characters that a terminal would act on. Name a file with -o.")
    else:
        sys.stdout.buffer.write(made)
