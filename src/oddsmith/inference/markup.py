"""Tables and notes as Markdown and as LaTeX. Whatever they hold stays text."""

import re
from collections.abc import Sequence

from oddsmith.inference.display import Table
from oddsmith.printable import printable

NO_BREAK = "\xa0"

# Markup, mathematics and HTML; and what would turn an address into a link, or a word into an emoji.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#^{}@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "{}$&#_%"},
        # At the start of a row these would be read as part of the line break before it.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        NO_BREAK: "~",
    }
)


def _as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text)).replace(NO_BREAK, "&nbsp;")


def _as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # or two hyphens would be one dash


def markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """GitHub's pipe tables, which Pandoc and Quarto read too."""

    def one(table: Table) -> str:
        header, *rows = ([*map(_as_markdown, row)] for row in (table.header, *table.rows))
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n".join([f"**{_as_markdown(table.title)}**", "", *lines])

    return "\n\n".join([*map(one, tables), _as_markdown(" ".join(notes))])


def latex(tables: Sequence[Table], notes: Sequence[str]) -> str:
    """It needs no package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_as_latex, cells)) + r" \\"

    def one(table: Table) -> str:
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_as_latex(table.title)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\hline",
            line(table.header),
            r"\hline",
            *map(line, table.rows),
            r"\hline",
            r"\end{tabular}",
            rf"\par\smallskip\footnotesize {_as_latex(' '.join(notes))}",
            r"\end{table}",
        ]
        return "\n".join(lines)

    return "\n\n".join(map(one, tables))
