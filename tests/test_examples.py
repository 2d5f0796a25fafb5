import csv

import numpy as np
import pytest

from oddsmith import LogisticRegression, examples


@pytest.mark.parametrize("make", [examples.exams, examples.ring, examples.three_classes, examples.curve])
def test_a_seed_repeats_and_another_differs(make):
    assert np.array_equal(make(40).X, make(40).X)
    assert not np.array_equal(make(40).X, make(40, seed=1).X)
    assert make(40).X.shape == (40, len(make().names))


def test_the_ring_needs_polynomial_terms():
    ring = examples.ring()
    straight, curved = (LogisticRegression(100, degree=degree).fit(ring.X, ring.y) for degree in (1, 2))
    assert straight.score(ring.X, ring.y) < 0.7 < 0.8 < curved.score(ring.X, ring.y)


def test_missing_cells_are_written_empty(tmp_path):
    table = examples.customers(200)
    examples.write_csv(table, tmp_path / "customers.csv")
    rows = list(csv.DictReader((tmp_path / "customers.csv").read_text().splitlines()))
    assert None in table["age"]
    assert [row["age"] for row in rows] == ["" if age is None else str(age) for age in table["age"]]
