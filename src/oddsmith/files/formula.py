"""What a formula says about the columns of a table: which to read, and which is the target."""

from collections.abc import Sequence
from dataclasses import replace

from oddsmith.columns.names import quoted
from oddsmith.columns.schema import Schema
from oddsmith.errors import InputError
from oddsmith.files.roles import Roles
from oddsmith.files.target import Task
from oddsmith.model.spec import FileSpec, Spec
from oddsmith.terms.formula.algebra import expand, has_intercept, named_columns
from oddsmith.terms.formula.response import Response


def with_formula_columns(choices: FileSpec, names: Sequence[str]) -> FileSpec:
    """With the target and the features, among a table's `names`. A dot leaves out those with other uses."""
    assert choices.formula is not None
    response, taken = Response.of(choices.formula), {*choices.by_row.values(), *choices.drop}
    spare = tuple(name for name in names if name not in taken)
    used = set(expand(choices.formula, tuple(names), spare).columns)
    target = next((name for name in response.columns if name not in used), None)
    if target is None:
        raise response.node.error("The right side reads this too, so there is nothing left to predict.")
    wanted = (*choices.wanted, *(name for name in named_columns(choices.formula) if name in used))
    return replace(
        choices, target=target, features=tuple(name for name in names if name in used), wanted=wanted
    )


def formula_roles(roles: Roles, schema: Schema) -> Roles:
    """With the task that the left side means, and the columns from which it is computed."""
    choices, summary = roles.choices, schema.summaries[roles.target]
    assert choices.formula is not None
    response = Response.of(choices.formula)
    for name in choices.features or ():
        if name in choices.wanted and name not in roles.features:
            raise InputError(
                f"{schema.title}: column {quoted(name)} has no values. Leave it out of the formula."
            )
    if choices.task is None and choices.positive is None:
        roles = replace(roles, task=task_of(response, roles.task, summary.distinct or summary.filled))
    if not response.is_computed:
        return roles
    if choices.positive is not None:
        raise response.node.error(
            "--positive names a label of a column. Write the class as a condition here."
        )
    types = {name: schema.types[name] for name in response.columns}
    return replace(roles, columns=replace(roles.columns, target=None, response=types))


def task_of(response: Response, of_column: Task, distinct: int) -> Task:
    """Given what the target's column would be taken for, and how many values it has."""
    if response.has_classes:
        return "classification"
    if not response.is_computed:
        return of_column
    return "classification" if len(response.columns) == 1 and distinct <= 2 else "regression"


def with_formula(spec: Spec) -> Spec:
    """With what its formula says of the intercept, the target's name and the base class."""
    assert spec.formula is not None
    response, reference = Response.of(spec.formula), spec.reference
    if response.base_class is not None and not spec.order:
        reference = {**(reference or {}), response.label: response.base_class}
    return replace(spec, intercept=has_intercept(spec.formula), target=response.label, reference=reference)
