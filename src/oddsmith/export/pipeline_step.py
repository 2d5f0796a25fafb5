"""A plain model as the last step of a scikit-learn pipeline, for skl2onnx. Its one input is a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.export import library
from oddsmith.export.graph import Graph
from oddsmith.export.program import Program
from oddsmith.model import Model


def declare_outputs(model: Model, scope: Any, inputs: list[Any]) -> list[Any]:
    """Those of scikit-learn's namesake without its ZipMap: a label and the probabilities, or the values."""
    if model.term_names != [model.encoding.name(at) for at in range(model.encoding.n_columns)]:
        raise InputError(
            "skl2onnx takes a model with one coefficient for each column. Use its own .to_onnx()."
        )
    types = library("skl2onnx.common.data_types")
    is_double = isinstance(inputs[0].type, types.DoubleTensorType)
    floats = types.DoubleTensorType if is_double else types.FloatTensorType
    if model.predicted_classes is None:
        return [scope.declare_local_variable("variable", floats([None, len(model.intercept)]))]
    labels = types.Int64TensorType if _labels(model).dtype == np.int64 else types.StringTensorType
    outputs = [scope.declare_local_variable("label", labels([None]))]
    if model.family.has_odds:
        outputs.append(
            scope.declare_local_variable("probabilities", floats([None, len(model.predicted_classes)]))
        )
    return outputs


def register(estimator: type, convert: Callable[..., None]) -> None:
    """So that skl2onnx accepts its usual options. The probabilities are a tensor whatever they say."""
    alias, options = f"Oddsmith{estimator.__name__}", dict.fromkeys(("zipmap", "nocl"), (True, False))

    def parse(scope: Any, fitted: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(alias, fitted)
        operator.inputs = inputs
        operator.outputs.extend(fitted.onnx_parser()(scope=scope, inputs=inputs))
        return operator.outputs

    skl2onnx = library("skl2onnx")
    skl2onnx.update_registered_converter(
        estimator, alias, lambda _: None, convert, parser=parse, options=options
    )


def _labels(model: Model) -> Any:
    assert model.classes is not None
    labels = np.array(model.classes.tolist())
    is_whole = labels.dtype.kind in "biuf" and not (labels % 1).any()
    return labels.astype(np.int64) if is_whole else labels.astype(str).astype(object)


def add_nodes(model: Model, scope: Any, operator: Any, container: Any) -> None:
    graph = Graph([], scope.get_unique_variable_name("oddsmith") + "_")
    results = _results(graph, model, operator.inputs[0].full_name)
    for tensor in graph.constants:
        cells = tensor.string_data or graph.onnx.numpy_helper.to_array(tensor).ravel().tolist()
        container.add_initializer(tensor.name, tensor.data_type, [*tensor.dims], [*cells])
    for node in graph.nodes:
        settings = {each.name: graph.onnx.helper.get_attribute_value(each) for each in node.attribute}
        container.add_node(node.op_type, [*node.input], [*node.output], name=node.output[0], **settings)
    for result, output in zip(results, operator.outputs, strict=True):
        kind = output.type.to_onnx_type().tensor_type.elem_type
        container.add_node("Cast", result, output.full_name, name=f"{result}_out", to=kind)


def _results(graph: Graph, model: Model, matrix: str) -> list[str]:
    """The tensors of `declare_outputs`. One matrix product takes the place of the program's first stage."""
    program, doubles = Program(model), graph.node("Cast", matrix, to=graph.onnx.TensorProto.DOUBLE)
    products = graph.node("MatMul", doubles, graph.constant(model.coef.T))
    scores = graph.node("Add", products, graph.constant(model.intercept))
    if not program.labels:
        return [scores]
    graph.cells = [""] * len(program.inputs)
    for at in range(len(model.coef)):
        graph.cells.append(graph.node("Gather", scores, graph.constant([at], np.int64), axis=1))
    graph.add_stages(program.stages[1:])
    codes = graph.node(
        "Reshape", graph.whole(graph.value(program.class_code)), graph.constant([-1], np.int64)
    )
    results = [graph.node("Gather", graph.constant(_labels(model), None), codes)]
    if program.probabilities:
        order = range(len(program.labels)) if model.sorting is None else model.sorting
        results.append(
            graph.node("Concat", *(graph.value(program.probabilities[at]) for at in order), axis=1)
        )
    return results
