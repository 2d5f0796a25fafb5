"""The kinds of value that flags take, and the flags that several commands share."""

import csv
from collections.abc import Callable
from functools import partial
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Flag = Callable[..., Decorator]
"""An option that waits to be told its section of `--help`."""


class SectionedOption(click.Option):
    def __init__(self, *names: Any, section: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.section = section


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (record := flag.get_help_record(ctx)):
                sections.setdefault(getattr(flag, "section", "Help"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def option(*names: str, **settings: Any) -> Flag:
    return partial(click.option, *names, cls=SectionedOption, **settings)


def section(title: str, *flags: Flag) -> Decorator:
    """Flags that `--help` lists together."""

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        for flag in reversed(flags):
            function = flag(section=title)(function)
        return function

    return declare


def _items(values: tuple[str, ...]) -> list[str]:
    """Split as a line of CSV is, so that a name with a comma can be quoted."""
    try:
        rows = [next(csv.reader([value], skipinitialspace=True)) for value in values]
    except csv.Error:
        raise click.BadParameter("give the names on one line, with commas between them.") from None
    return [item.strip() for row in rows for item in row if item.strip()]


def _numbers_by_name(items: list[str]) -> dict[str, float]:
    pairs = [item.rpartition("=") for item in items]
    try:
        if all(name for name, _, _ in pairs):
            return {name.strip(): float(number) for name, _, number in pairs}
    except ValueError:
        pass
    raise click.BadParameter("give NAME=NUMBER for each, with commas between them.")


def names(flag: str, help: str, may_be_empty: bool = True) -> Flag:
    def parse(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        if given and not may_be_empty and not _items(given):
            raise click.BadParameter("it names no column.")
        return tuple(_items(given))

    return option(flag, metavar="A,B", multiple=True, help=help, callback=parse)


def numbers_by_name(flag: str, metavar: str, help: str, word: str | None = None) -> Flag:
    """`word` may be given in place of the numbers."""

    def parse(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float] | str | None:
        return word if given == (word,) else _numbers_by_name(_items(given)) or None

    return option(flag, metavar=metavar, multiple=True, help=help, callback=parse)


def text_by_name(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    named = {}
    for pair in given:
        name, sign, value = pair.partition("=")
        if not sign:
            raise click.BadParameter(f"{pair!r} needs a name, an equals sign and a value.")
        named[name.strip()] = value.strip()
    return named or None


def levels(_: click.Context, __: click.Parameter, given: str | None) -> list[str] | None:
    return None if given is None else _items((given,))


def degree(_: click.Context, __: click.Parameter, given: str | None) -> int | str | None:
    try:
        return given if given is None or given == "auto" else int(given)
    except ValueError:
        raise click.BadParameter("give a whole number, or auto.") from None


def pairs(_: click.Context, __: click.Parameter, given: str | None) -> str | int | list[list[str]] | None:
    if given is None or given == "auto":
        return given
    if given.isdecimal():
        return int(given)
    named = [[name.strip() for name in pair.split(":")] for pair in given.split(",")]
    if any(len(pair) != 2 for pair in named):
        raise click.BadParameter("give auto, a number, or pairs of columns such as age:income,age:region.")
    return named


def monotone(_: click.Context, __: click.Parameter, given: str | None) -> str | dict[str, str] | None:
    if given is None or given == "auto":
        return given
    ways = {
        name.strip(): way.strip().lower()
        for name, _, way in (each.rpartition("=") for each in given.split(","))
    }
    if not all(name and way in ("up", "down") for name, way in ways.items()):
        raise click.BadParameter("give auto, or directions such as income=down,debt=up.")
    return ways


def error_costs(_: click.Context, __: click.Parameter, given: str | None) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        false_positive, false_negative = map(float, given.split(","))
    except ValueError:
        raise click.BadParameter("give two numbers, such as 1,5.") from None
    return false_positive, false_negative


def memory_limit(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    if given is None:
        return None
    from oddsmith.partitions.heap import share_one_heap
    from oddsmith.sources.memory import parse_size

    share_one_heap()
    return parse_size(given)


DATA = click.argument("data", nargs=-1, required=True)
MODEL = click.argument("model_path", metavar="MODEL")
MEMORY = option(
    "--memory", metavar="SIZE", callback=memory_limit, help="Stream within this much, as in 500MB."
)
ALLOW_DRIFT = option(
    "--allow-drift", is_flag=True, help="Go on, though the data plainly does not match the model."
)
THRESHOLD = option(
    "--threshold", type=float, metavar="T", help="The probability from which a row is called positive."
)
TRUE_VALUES = option("--target", metavar="COL", help="The true values.  [default: as in training]")
REPORT = option("--report", metavar="FILE.html", help="Write a self-contained report.")
JSON = option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the tables.")
READING = section(
    "Reading (each is worked out from the file if not given)",
    option("--separator", metavar="CHAR", help="Between cells: a character, tab or space."),
    option("--encoding", metavar="NAME", help="Of text that is not UTF-8, as in cp1252."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    option("--header/--no-header", default=None, help="Whether the first row holds names."),
    option("--last-year", type=int, metavar="YEAR", help="The latest that a two-digit year can mean."),
    option("--na", metavar="[COL=]WORD", multiple=True, help="A word that means missing. May be repeated."),
    option("--map", metavar="COL:OLD=NEW", multiple=True, help="Read a cell as another. May be repeated."),
    option("--unit", metavar="COL=percent|fraction", multiple=True, help="What 12 is beside 12%."),
    option("--rename", metavar="OLD=NEW", multiple=True, help="Read a column under another name."),
    names("--keep-spelling", "Keep apart levels of these that differ in case."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
)
