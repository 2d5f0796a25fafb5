import re

import numpy as np
import pandas as pd
import pytest

from oddsmith import LogisticRegression, examples
from oddsmith.explanation.units import odds_ratio
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.notes import Note
from oddsmith.report import write_report

EXAMS = examples.exams()


def headings(page):
    return re.findall(r"<h[23]>(.*?)</h", page)


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def test_sections_come_in_order_with_the_held_out_figures(report):
    path, _, assessment = report(EXAMS.X, EXAMS.y)
    page = path.read_text()
    assert headings(page) == [
        *("How good is it?", "What drives it?", "What to beware of", "Each column", "x1", "x2"),
        *("Decision boundary", "Held-out figures", "Calibration", "ROC", "Precision and recall"),
        *("Lift and gains", "Effects, term by term", "Method", "λ curve", "Coefficient path"),
        *("Learning curve", "To reproduce this"),
    ]
    held_out, training = assessment.held_out, assessment.training
    losses = (held_out.figures, held_out.standard_errors, held_out.baseline, training.figures)
    assert "log loss {:.3f} ± {:.3f} {:.3f} {:.3f}".format(*(of["log_loss"] for of in losses)) in words(page)
    assert "://" not in page
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))


def test_an_odds_ratio_is_the_one_worked_out_by_hand(report):
    X = pd.DataFrame({"plan": ["basic"] * 100 + ["gold"] * 100})
    y = np.repeat(["no", "yes", "no", "yes"], [80, 20, 40, 60])
    # (60/40) / (20/80) = 6, and its logarithm's standard error is √(1/80 + 1/20 + 1/40 + 1/60).
    assert "plan = gold vs basic 6.00 3.19 to 11.3" in words(report(X, y, strength=0)[0].read_text())


def test_a_regression_has_changes_and_no_class_plots(report):
    data = examples.curve(60)
    page = report(data.X, data.y, "regression", strength=1)[0].read_text()
    assert "Fit" in headings(page) and "Calibration" not in headings(page)
    assert "RMSE" in page
    assert "odds" not in words(page).replace("oddsmith", "").lower()


def test_figures_on_other_rows_are_never_called_held_out(tmp_path):
    model, path = LogisticRegression().fit(EXAMS.X, EXAMS.y).model_, tmp_path / "report.html"
    figures = evaluate(model, MemorySource(Chunk.of(EXAMS.X, EXAMS.y, "classification")))
    write_report(path, model, training=figures)
    assert "Training figures" in headings(path.read_text())
    write_report(path, model, evaluation=figures, notes=["second", Note("first"), "second"])
    page = path.read_text()
    assert "Figures on the 100 rows given" in headings(page) and "held-out" not in page.lower()
    assert "beware of first" in words(page) and "about the data second Written" in words(page)


def test_ten_thousand_terms_make_a_short_page(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 10_000))
    chunk = Chunk.of(X, X[:, 1234] > 0, "classification")
    write_report(tmp_path / "report.html", LogisticRegression().fit(X, X[:, 1234] > 0), sample=chunk)
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 600_000
    assert "raising x1235 by 1" in page
    assert "9,500 still smaller effects" in page


def test_a_model_that_is_all_zeros_says_so(tmp_path):
    write_report(tmp_path / "report.html", LogisticRegression(1e-9, l1_ratio=1).fit(EXAMS.X, EXAMS.y))
    assert "Every coefficient is zero" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("log_odds", "text"), [(np.log(2.5), "2.50"), (3.3e-4, "1.00033"), (-9.0, "0.000123"), (1e4, "> 1e+299")]
)
def test_odds_ratios_keep_the_digits_that_matter(log_odds, text):
    assert odds_ratio(log_odds) == text


def test_the_names_that_the_first_manual_published_still_write_a_report(tmp_path):
    from oddsmith.fitting import Options
    from oddsmith.fitting.selection.held_out import assess
    from oddsmith.fitting.selection.tuned import fit_tuned
    from oddsmith.tuning.choices import Tuning

    rows = Chunk.of(EXAMS.X, EXAMS.y, "classification")
    source, options = MemorySource(rows), Options(standardize=True, target=EXAMS.target)
    model, search = fit_tuned(source, options, Tuning())
    assessment = assess(source, options, Tuning(), model, curves=True)
    write_report(tmp_path / "report.html", model, search=search, assessment=assessment, sample=rows)
    assert {"λ curve", "Held-out figures"} <= set(headings((tmp_path / "report.html").read_text("utf-8")))
