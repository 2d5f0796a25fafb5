"""The estimators' methods that take a model out of Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

from oddsmith.model import Model


class ExportMixin:
    _model: Callable[[], Model]

    def to_sql(self, table: str, dialect: str = "sqlite") -> str:
        """One SELECT that returns a table's columns, then the prediction and each class's probability.

        Parameters
        ----------
        table : str
            The table to score, as "name" or "schema.name". Its columns are named as the model's are.
        dialect : {"sqlite", "duckdb", "postgres"}
            The database that will run it.

        Returns
        -------
        str
        """
        from oddsmith.export.sql import to_sql

        return to_sql(self._model(), table, dialect)

    def to_onnx(self) -> Any:
        """The model as an ONNX graph, with an input of shape (rows, 1), double or string, for each column.

        Returns
        -------
        onnx.ModelProto
            Its outputs are `probabilities` and `prediction`, or for a regression only the latter.
        """
        from oddsmith.export.onnx_model import to_onnx

        return to_onnx(self._model())

    # skl2onnx looks for these three on an estimator that it does not know.

    def onnx_parser(self) -> Callable[..., Any]:
        """For skl2onnx: declares the outputs."""
        from oddsmith.export.pipeline_step import declare_outputs, register

        register(type(self), _convert)
        return partial(declare_outputs, self._model())

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """For skl2onnx. The outputs were declared with their shapes, so nothing is left to work out."""
        return lambda operator: None

    def onnx_converter(self) -> Callable[..., None]:
        """For skl2onnx: adds the nodes."""
        return _convert


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from oddsmith.export.pipeline_step import add_nodes

    add_nodes(operator.raw_operator._model(), scope, operator, container)
