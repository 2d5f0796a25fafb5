"""A model as an ONNX graph with an input for each column."""

import json
from typing import Any

import numpy as np

from oddsmith import __version__
from oddsmith.errors import InputError
from oddsmith.export.graph import Graph
from oddsmith.export.program import UNREAD_SPELLINGS, Program
from oddsmith.model import Model

# Old enough for every runtime in use, and new enough for these operators on doubles.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
MOST_INPUTS = 10_000


def to_onnx(model: Model) -> Any:
    """An `onnx.ModelProto`. Its outputs are `probabilities`, if the model has them, and `prediction`."""
    if not 0 < model.encoding.n_columns <= MOST_INPUTS:
        raise InputError(
            f"This export has an input for each column, from 1 to {MOST_INPUTS:,}, and the model has "
            f"{model.encoding.n_columns:,}. For one input that takes a whole matrix, use skl2onnx.to_onnx."
        )
    program = Program(model)
    graph = Graph(program.inputs)
    graph.add_stages(program.stages)
    helper, types = graph.onnx.helper, graph.onnx.TensorProto
    inputs = [
        helper.make_tensor_value_info(
            column.name, types.STRING if column.is_text else types.DOUBLE, ["rows", 1]
        )
        for column in program.inputs
    ]
    outputs = [_output(graph, name, *found) for name, found in _results(graph, program).items()]
    made = helper.make_model(
        helper.make_graph(graph.nodes, "oddsmith", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="oddsmith",
        producer_version=__version__,
        doc_string=f"{UNREAD_SPELLINGS} A date is in days since 1970, and missing text is an empty string.",
    )
    helper.set_model_props(made, {"target": model.target, "classes": json.dumps(program.labels, default=str)})
    return made


def _results(graph: Graph, program: Program) -> dict[str, tuple[list[str], np.dtype[Any]]]:
    """The columns of each output, and their type."""
    if not program.labels:
        return {"prediction": ([graph.value(score) for score in program.scores], np.dtype(float))}
    labels = np.array(program.labels)
    labels = labels if labels.dtype.kind in "bif" else np.array(list(map(str, program.labels)), object)
    predicted = graph.node(
        "Gather", graph.constant(labels, None), graph.whole(graph.value(program.class_code))
    )
    results = {"prediction": ([predicted], labels.dtype)}
    if not program.probabilities:
        return results
    return {
        "probabilities": ([graph.value(each) for each in program.probabilities], np.dtype(float))
    } | results


def _output(graph: Graph, name: str, columns: list[str], dtype: np.dtype[Any]) -> Any:
    if any(column.name == name for column in graph.inputs):
        raise InputError(f"A column is called {name!r}, as an output is. Fit again with --rename {name}=NEW.")
    # A result that no column moves is one number, and the others are one for each row.
    helper, shape = graph.onnx.helper, graph.node("Shape", graph.inputs[0].name)
    full = [graph.node("Expand", column, shape) for column in columns]
    graph.nodes.append(helper.make_node("Concat", full, [name], axis=1))
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), ["rows", len(columns)])
