"""The kinds of value that flags take, and the flags that several commands share."""

import csv
from collections.abc import Callable
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])
Flag = Callable[[Function], Function]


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


def names(flag: str, help: str) -> Flag[Function]:
    def parse(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        if given and flag == "--features" and not _items(given):
            raise click.BadParameter("it names no column.")  # and must not pass for all of them
        return tuple(_items(given))

    return click.option(flag, metavar="A,B", multiple=True, help=help, callback=parse)


def numbers_by_name(flag: str, metavar: str, help: str, word: str | None = None) -> Flag[Function]:
    """`word` may be given in place of the numbers."""

    def parse(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float] | str | None:
        return word if given == (word,) else _numbers_by_name(_items(given)) or None

    return click.option(flag, metavar=metavar, multiple=True, help=help, callback=parse)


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


def size(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    if given is None:
        return None
    from oddsmith.sources.memory import parse_size

    return parse_size(given)


def section(title: str, *flags: Flag[Function]) -> Flag[Function]:
    """Flags that `--help` lists together."""

    def declare(function: Function) -> Function:
        for flag in reversed(flags):
            function = flag(function)
            vars(function)["__click_params__"][-1].section = title
        return function

    return declare


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (record := flag.get_help_record(ctx)):
                sections.setdefault(getattr(flag, "section", "Help"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


DATA = click.argument("data", nargs=-1, required=True)
MODEL = click.argument("model_path", metavar="MODEL")
MEMORY = click.option("--memory", metavar="SIZE", callback=size, help="Stream within this much, as in 500MB.")
ALLOW_DRIFT = click.option(
    "--allow-drift", is_flag=True, help="Go on, though the data plainly does not match the model."
)
THRESHOLD = click.option(
    "--threshold", type=float, metavar="T", help="The probability from which a row is called positive."
)
TRUE_VALUES = click.option("--target", metavar="COL", help="The true values.  [default: as in training]")
REPORT = click.option("--report", metavar="FILE.html", help="Write a self-contained report.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the tables.")
READING: Flag[Any] = section(
    "Reading (each is worked out from the file if not given)",
    click.option("--separator", metavar="CHAR", help="Between cells: a character, tab or space."),
    click.option("--encoding", metavar="NAME", help="Of text that is not UTF-8, as in cp1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--last-year", type=int, metavar="YEAR", help="The latest that a two-digit year can mean."),
    click.option(
        "--na", metavar="[COL=]WORD", multiple=True, help="A word that means missing. May be repeated."
    ),
    click.option(
        "--map", metavar="COL:OLD=NEW", multiple=True, help="Read a cell as another. May be repeated."
    ),
    click.option("--unit", metavar="COL=percent|fraction", multiple=True, help="What 12 is beside 12%."),
    click.option("--rename", metavar="OLD=NEW", multiple=True, help="Read a column under another name."),
    names("--keep-spelling", "Keep apart levels of these that differ in case."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
)


def text_by_name(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} needs a name, an equals sign and a value.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given)} or None
