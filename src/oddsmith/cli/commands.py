"""The commands and their flags. The work is imported only when it is run, so that `--help` is quick."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from click import Choice

from oddsmith import __version__
from oddsmith.cli import flags
from oddsmith.cli.failures import plain_failures
from oddsmith.cli.flags import (
    ALLOW_DRIFT,
    DATA,
    JSON,
    MEMORY,
    MODEL,
    READING,
    REPORT,
    THRESHOLD,
    TRUE_VALUES,
    names,
    numbers_by_name,
    option,
    section,
)


@contextmanager
def _importing() -> Iterator[None]:
    """Modules live until the end, and searching them for garbage takes a tenth of a small job's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _Commands(click.Group):
    command_class = flags.SectionedCommand

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.obj = ["oddsmith", *args]  # reports quote the command that made them
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with plain_failures():
            super().invoke(ctx)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def oddsmith() -> None:
    """Exact, fast logistic regression on your tables. To see it work, run: oddsmith demo"""


@oddsmith.command()
@DATA
@section(
    "Columns",
    option("--target", metavar="COL", help="What to predict.  [default: the last column]"),
    names("--features", "Use only these.", may_be_empty=False),
    names("--drop", "Leave these out."),
    names("--categorical", "Read these as categories, even if they hold numbers."),
    names("--numeric", "Read these as numbers, even if some begin with a zero."),
    option("--weight", metavar="COL", help="How many rows each row counts for."),
    option("--offset", metavar="COL", help="Added to each row's score, with no coefficient."),
    option("--positive", metavar="LABEL", help="Fit this label against all the others."),
    option(
        "--reference",
        multiple=True,
        metavar="COL=LEVEL",
        callback=flags.text_by_name,
        help="The baseline level of a category, or the base class of the target.",
    ),
    option("--min-level", type=click.IntRange(1), metavar="N", help="Pool levels that have under N rows."),
    option("--task", type=Choice(["classification", "regression"]), help="[default: told by the target]"),
    option(
        "--missing", type=Choice(["impute", "drop", "error"]), help="For missing features.  [default: impute]"
    ),
)
@section(
    "Model",
    option(
        "--pairs",
        metavar="auto|N|A:B,...",
        callback=flags.pairs,
        help="Pairs of columns that act together.  [default: auto]",
    ),
    option(
        "--monotone",
        metavar="COL=up|down,...|auto",
        callback=flags.monotone,
        help="Keep these columns' effects to one direction.",
    ),
    option(
        "--steps", is_flag=True, help="A few bins for each number in place of a curve, as for a scorecard."
    ),
    numbers_by_name("--class-weight", "balanced|LABEL=W,...", "Weigh the classes.", "balanced"),
    option(
        "--error-costs",
        metavar="FP,FN",
        callback=flags.error_costs,
        help="Set the threshold from the costs of a false positive and a false negative.",
    ),
)
@section(
    "Linear model (each of these asks for it)",
    option("--linear", is_flag=True, help="Straight lines in place of curves and pairs, with λ chosen."),
    option("--lambda", "lambda_", type=float, metavar="L", help="The penalty λ.  [default: cross-validated]"),
    option(
        "--l1-ratio",
        type=float,
        metavar="R",
        help="The L1 share of the penalty, from 0 (ridge) to 1 (lasso).",
    ),
    option("--standardize", is_flag=True, help="Penalise unit-variance terms, as is done when λ is chosen."),
    numbers_by_name("--penalty-factor", "COL=F,...", "Multiply λ for these columns or terms. 0 frees one."),
    option("--degree", metavar="D|auto", callback=flags.degree, help="Add polynomial terms."),
    option("--intercept/--no-intercept", default=True, help="Whether to fit an intercept."),
    option(
        "--multiclass",
        type=Choice(["multinomial", "ovr"]),
        help="From three classes up.  [default: multinomial]",
    ),
)
@section(
    "Held-out figures",
    option("--folds", type=int, metavar="K", help="Cross-validate in K folds."),
    option("--group", metavar="COL", help="Rows with the same value stay in the same fold."),
    option("--time", metavar="COL", help="Train on the earlier rows by this date, and score the latest."),
    option("--seed", type=click.IntRange(0), metavar="N", help="For drawing the folds and resamples."),
    option(
        "--bootstrap",
        type=click.IntRange(1),
        metavar="N",
        help="Correct a linear model's AUC and slope for optimism, by N resamples.",
    ),
    option("--test", metavar="FILE", help="Also score this file, and give both sets of figures."),
    option(
        "--held-out/--no-held-out",
        default=None,
        help="Score rows that were left out.  [default: unless --lambda is given]",
    ),
)
@section(
    "Statistics (these imply --lambda 0)",
    option(
        "--formula", metavar="TEXT", help='The target and terms as in R: "y ~ ns(age, 4) + race * smoke".'
    ),
    option("--trials", metavar="COL", help="The target counts successes out of these, or is their share."),
    option(
        "--order",
        metavar="A,B,C",
        callback=flags.levels,
        help="The target's levels, lowest first, for an ordinal model.",
    ),
    option("--matched", metavar="COL", help="Each row's matched set, for a conditional model."),
    option("--firth", is_flag=True, help="Firth's method: finite estimates under separation."),
    option(
        "--errors",
        type=Choice(["plain", "robust"]),
        help="The kind of standard errors. plain counts any weights as rows.",
    ),
    option("--cluster", metavar="COL", help="Standard errors for rows that depend on each other."),
    option("--survey-weight", metavar="COL", help="Sampling weights, with the errors of a survey."),
    option("--survey-strata", metavar="COL", help="A survey's strata. --cluster names its sampling units."),
    option("--profile", is_flag=True, help="Profile-likelihood intervals."),
    option("--lr-tests", is_flag=True, help="A joint test of each column, or term of a formula."),
    option("--marginal-effects", is_flag=True, help="Average effects on the probability."),
    option("--diagnostics", is_flag=True, help="Collinearity, a calibration test and influential rows."),
    option(
        "--table",
        metavar="FILE|FORMAT",
        help="For a paper: write a .txt, .md, .html or .tex file, or print text, markdown, html or latex.",
    ),
)
@section(
    "Solver (the first three ask for the linear model)",
    option("--solver", type=Choice(["auto", "newton", "lbfgs", "gd"]), help="[default: auto]"),
    option("--learning-rate", type=float, metavar="A", help="The step size α of --solver gd."),
    option(
        "--iterations", type=click.IntRange(1), metavar="N", help="The steps of gd; the most for the others."
    ),
    MEMORY,
    option(
        "--scheduler", metavar="ADDRESS|local", help="Fit on a Dask cluster, whose workers read the files."
    ),
)
@READING
@section("Output", option("--model", "model_path", metavar="FILE.json", help="Save the model."), REPORT, JSON)
@click.pass_obj
def fit(command: list[str], /, **given: Any) -> None:
    """Fit a model to a table.

    DATA is a table in CSV, Parquet, xlsx or the like: a file, several, a folder, a quoted pattern, or - for
    standard input.
    """
    with _importing():
        from oddsmith.cli.fit import run
    run(command, **given)


@oddsmith.command()
@MODEL
@DATA
@section(
    "Options",
    option(
        "-o", "--output", metavar="FILE", help="CSV, or Parquet by its suffix.  [default: standard output]"
    ),
    THRESHOLD,
    option("--top", metavar="N|P%", help="Write only so many rows, the highest score first."),
    option(
        "--reasons",
        metavar="K",
        type=click.IntRange(1, 1000),
        help="Name the K columns that raise each row's score most.",
    ),
    option(
        "--points",
        metavar="600,50,20",
        help="Add each row's points: 600 at odds of 50 to 1, and 20 for a doubling.",
    ),
    ALLOW_DRIFT,
    names("--keep", "Copy these columns, such as IDs, to the output."),
    MEMORY,
)
@READING
def predict(**given: Any) -> None:
    """Score each row of a table with a saved model."""
    with _importing():
        from oddsmith.cli.predict import run
    run(**given)


@oddsmith.command()
@MODEL
@DATA
@section(
    "Options",
    TRUE_VALUES,
    option("--weight", metavar="COL", help="How many rows each row counts for."),
    THRESHOLD,
    option(
        "--error-costs",
        metavar="FP,FN",
        callback=flags.error_costs,
        help="Set the threshold, and give the cost.",
    ),
    option("--by", metavar="COL", help="Also give the figures for each value, or each month of a date."),
    option("--top", metavar="N|P%", help="The cut-off that flags so many rows, and what it finds."),
    ALLOW_DRIFT,
    MEMORY,
    REPORT,
    JSON,
)
@READING
@click.pass_obj
def evaluate(command: list[str], /, **given: Any) -> None:
    """Measure a saved model on a table that has the true values."""
    with _importing():
        from oddsmith.cli.evaluate import run
    run(command, **given)


@oddsmith.command()
@MODEL
@DATA
@section(
    "Options",
    option("--label", metavar="CLASS", help="Among many classes, whose score.  [default: the most changed]"),
    MEMORY,
    JSON,
)
@READING
def drift(**given: Any) -> None:
    """Measure how a table has moved from the training rows."""
    with _importing():
        from oddsmith.cli.drift import run
    run(**given)


@oddsmith.command()
@MODEL
@section(
    "Options",
    option(
        "--points",
        metavar="600,50,20",
        default="600,50,20",
        help="By default 600 at odds of 50 to 1, and 20 for a doubling.",
    ),
    option("-o", "--output", metavar="FILE", help="CSV, or Parquet by its suffix.  [default: print it]"),
)
def scorecard(**given: Any) -> None:
    """List the points for each bin and level of a --steps model."""
    with _importing():
        from oddsmith.cli.scorecard import run
    run(**given)


@oddsmith.command()
@MODEL
@DATA
@section(
    "Options",
    option("-o", "--output", metavar="FILE", required=True, help="PNG, SVG or PDF, by its suffix."),
    names("--features", "The one or two columns on the axes.  [default: the strongest]", may_be_empty=False),
    TRUE_VALUES,
)
@READING
def plot(**given: Any) -> None:
    """Draw a saved model over the rows of a table."""
    with _importing():
        from oddsmith.cli.plot import run
    run(**given)


@oddsmith.command()
@MODEL
@section(
    "Options",
    option("--to", type=Choice(["sql", "onnx"]), required=True, help="A query, or a graph for ONNX Runtime."),
    option("--dialect", type=Choice(["sqlite", "duckdb", "postgres"]), help="[default: sqlite]"),
    option("--table", metavar="NAME", help="The table that the query scores.  [default: data]"),
    option("-o", "--output", metavar="FILE", help="[default: standard output]"),
)
def export(**given: Any) -> None:
    """Write a saved model as SQL or ONNX."""
    with _importing():
        from oddsmith.cli.export import run
    run(**given)


@oddsmith.command()
@section(
    "Options",
    option(
        "-o", "--output", "folder", metavar="FOLDER", help="For its files.  [default: a new oddsmith-demo]"
    ),
)
def demo(folder: str | None) -> None:
    """Make up a table, then fit, score and draw it."""
    with _importing():
        from oddsmith.cli.demo import run
    run(folder, oddsmith.main)
