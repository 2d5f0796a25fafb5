"""The flags of `oddsmith fit`, shown as the keywords of a function that takes them as `**options`."""

import inspect
import re
from collections.abc import Callable

import click

from oddsmith.cli.commands import fit
from oddsmith.docstrings import Documented
from oddsmith.estimators.parameters import documented
from oddsmith.files.flags import reaches_spec


def with_fit_flags(**own: str) -> Callable[[Documented], Documented]:
    """Add each flag to the signature, and its help to the docstring. `own` is as for `documented`."""
    flags = {flag.name: flag for flag in fit.params if isinstance(flag, click.Option) and flag.name}

    def declare(function: Documented) -> Documented:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in flags
            if reaches_spec(name) and name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*named, *added, rest])
        return documented(**{name: _meaning(flag) for name, flag in flags.items()} | own)(function)

    return declare


def _meaning(flag: click.Option) -> str:
    text = (flag.help or "").removesuffix(" May be repeated.")
    text = re.sub(r"\s*\[default: (.*)\]", r" Default: \1.", text)
    if "=" in (flag.metavar or ""):
        text += f" As a flag: `{flag.opts[0]} {flag.metavar}`."
    return f"{_python_type(flag)}: {text.strip()}"


def _python_type(flag: click.Option) -> str:
    if isinstance(flag.type, click.Choice):
        return "{" + ", ".join(f'"{choice}"' for choice in flag.type.choices) + "}"
    for kind, name in ((click.BOOL, "bool"), (click.INT, "int"), (click.FLOAT, "float")):
        if isinstance(flag.type, type(kind)):
            return name
    forms = re.sub(r"(=\w+)\|", r"\1", flag.metavar or "COL").split("|")  # COL=up|down is one form
    return " or ".join(map(_type_of_form, forms))


def _type_of_form(form: str) -> str:
    """Of one of a metavar's alternatives, as in auto|N|A:B,..."""
    if form.islower():
        return f'"{form}"'
    if "=" in form:
        return "dict"
    if "," in form:
        return "list"
    return "int" if len(form) == 1 else "str"
