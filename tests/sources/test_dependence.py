"""Rows that belong together. Most targets here are noise, so that any skill is flattery."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oddsmith.fitting import Chunk
from oddsmith.selection.distinct import DistinctSample
from oddsmith.sources.dependence.design_effect import independent_weights
from oddsmith.sources.dependence.judging import judged
from oddsmith.sources.row_keys import feature_keys
from oddsmith.tuning.choices import Tuning
from tests.fitting.test_held_out import run, source_of, streamed


def groups_of(source):
    """Each row's group, or None if rows were left apart."""
    found = judged(source, Tuning())[0].total(lambda chunk: [chunk.groups])
    return None if found[0] is None else np.concatenate(found)


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng.integers(0, 2, rows)


def copied(kind):
    """The original of each row, and the rows."""
    table, y = noise(3000 if kind == "a rare class" else 80, 50 if kind == "wide" else 12)
    rows = np.tile(np.arange(len(y)), 3)
    if kind == "categories":
        table = table.round().map("L{}".format)
    elif kind == "one column":
        table = table[["x0"]]
    elif kind == "missing cells":
        table = table.mask(table > 1)
    elif kind == "a rare class":
        y = (np.arange(len(y)) < 8).astype(int)
        rows = np.append(np.arange(len(y)), np.tile(np.arange(8), 3))
    elif kind == "sparse":
        return rows, source_of(sparse.csr_array(table.to_numpy().clip(0)[rows]), y[rows])
    elif kind == "regression":
        return rows, source_of(table.iloc[rows, 1:], table.x0.to_numpy()[rows], task="regression")
    return rows, source_of(table.iloc[rows], y[rows])


@pytest.mark.parametrize(
    "kind", ["wide", "one column", "categories", "missing cells", "a rare class", "sparse", "regression"]
)
def test_copies_are_grouped_alike_wherever_they_live(kind):
    originals, source = copied(kind)
    groups = groups_of(source)
    assert len(set(groups)) == len(set(originals)) == len(set(zip(groups, originals, strict=True)))
    np.testing.assert_array_equal(groups_of(streamed(source, len(originals) // 3 - 7)), groups)


def test_a_few_copies_of_a_rare_class_show_among_many_rows():
    table, _ = noise(70_000, 3)
    rows = np.append(np.arange(70_000), np.tile(np.arange(10), 2))
    assert groups_of(source_of(table.iloc[rows], rows < 10)) is not None


def test_a_bootstrap_shows_among_rows_that_are_alike_by_nature():
    table, y = noise(3000, 3)
    table[:1200] = np.arange(1200)[:, None] % 200  # heaps of six rows, whose targets differ
    rows = np.random.default_rng(2).integers(3000, size=3000)
    assert groups_of(source_of(table, y)) is None
    groups = groups_of(source_of(table.iloc[rows], y[rows]))
    assert len(set(zip(groups, rows, strict=True))) == len(set(rows))


def test_a_large_heap_of_mixed_targets_is_no_copy():
    table, y = noise(3000, 3)
    table[:1200] = 0.0
    assert groups_of(source_of(table, y)) is None


def test_keys_follow_levels_and_not_their_codes():
    table = pd.DataFrame({"a": list("xyzx"), "b": [0.0, np.nan, 1.0, -0.0]})
    keys, turned = (
        feature_keys(Chunk.of(each, [0] * 4, "classification").inputs) for each in (table, table[::-1])
    )
    assert keys.tolist() == turned[::-1].tolist() and keys[0] == keys[3] and len(set(keys)) == 3


def test_a_sample_of_distinct_values_ignores_how_they_are_cut():
    values = np.random.default_rng(0).integers(0, 500, 3000).astype(float)
    whole, (first, *rest) = (
        DistinctSample.of(values, 50),
        (DistinctSample.of(values[at::4], 50) for at in range(4)),
    )
    joined = sum(rest, first)
    assert len(whole.values) == 50 and whole.values.tolist() == joined.values.tolist()
    assert joined.counts.tolist() == [(values == value).sum() for value in joined.values]


def test_streamed_copies_give_the_model_and_figures_of_memory():
    _, source = copied("wide")
    (model, _, found), (expected, _, in_memory) = run(streamed(source, 100)), run(source)
    np.testing.assert_allclose(model.theta, expected.theta, atol=1e-8)
    assert found.held_out.figures == pytest.approx(in_memory.held_out.figures)
    assert found.verdict.kind == "nothing learnt"


def visits(name, spelling):
    people, y = noise(60, 30)
    rows = np.arange(60).repeat(5)
    table = people.iloc[rows] + 0.05 * noise(300, 30, seed=1)[0].to_numpy()
    return rows, source_of(table.assign(**{name: [spelling(row) for row in rows]}), y[rows])


@pytest.mark.parametrize(("name", "spelling"), [("patient_id", int), ("who", "p{}".format), ("code", int)])
def test_a_subjects_rows_are_held_out_together(name, spelling):
    people, source = visits(name, spelling)
    assert len(set(zip(groups_of(source), people, strict=True))) == 60 == len(set(groups_of(source)))
    _, _, found = run(source)
    assert found.held_out.figures["auc"] < 0.7 and any(repr(name) in note.text for note in found.notes)


@pytest.mark.parametrize("kind", ["every row", "a rare class", "regression"])
def test_near_copies_are_grouped_with_no_column_to_say_so(kind):
    table, y = noise(1000 if kind == "a rare class" else 100, 8)
    rows, task = np.arange(len(y)).repeat(3), "regression" if kind == "regression" else "classification"
    if kind == "a rare class":
        y, rows = np.arange(1000) < 10, np.append(np.arange(1000), np.arange(10).repeat(4))
    near = table.iloc[rows] + 0.05 * noise(len(rows), 8, seed=1)[0].to_numpy()
    source = source_of(near, y[rows], task=task)
    groups = groups_of(source)
    assert len(set(zip(groups, rows, strict=True))) == len(y) < 1.3 * len(set(groups))
    np.testing.assert_array_equal(groups_of(streamed(source, 128)), groups)


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_repeated_measurements_are_grouped_though_their_targets_differ(jitter):
    table, rows = noise(80, 21)[0], np.arange(80).repeat(6)
    own = noise(480, 21, seed=1)[0].to_numpy()
    X, y = table.to_numpy()[rows, 1:] + jitter * own[:, 1:], table.x0.to_numpy()[rows] + 0.7 * own[:, 0]
    found = run(source_of(X, y, task="regression"), task="regression")[2]
    assert "by group" in found.method and found.verdict.kind == "nothing learnt"


@pytest.mark.parametrize("rank", [1, 2, 3, 8])
def test_smooth_clouds_of_any_dimension_have_no_near_copies(rank):
    rng = np.random.default_rng(rank)
    for rows in (30, 100, 300, 3000):
        X = rng.standard_t(3, (rows, rank)) @ rng.normal(size=(rank, 8))
        assert groups_of(source_of(X, X[:, 0], task="regression")) is None


def test_shops_sizes_and_rows_that_are_merely_alike_stay_apart():
    table, _ = noise(2000, 4)
    rng = np.random.default_rng(1)
    shop, size = rng.integers(0, 40, (2, 2000))
    y = rng.normal(size=40)[shop] + rng.logistic(size=2000) > 0
    assert groups_of(source_of(table.assign(shop_id=[f"s{at}" for at in shop]), y)) is None
    sales = 2 * rng.normal(size=40)[shop] + rng.normal(size=2000)
    assert groups_of(source_of(table.assign(shop_id=shop), sales, task="regression")) is None
    assert groups_of(source_of(table.add(size, axis=0).assign(size=size), size > 20)) is None
    assert groups_of(source_of(table.round(), y)) is None
    assert groups_of(source_of(table.round(), table.x0.round() > 0)) is None


@pytest.mark.parametrize("digits", [1, 0])
def test_means_of_many_cases_are_no_frequency_table(digits):
    rng = np.random.default_rng(0)
    schools = pd.DataFrame({"school": [f"s{at // 2}" for at in range(60)]})
    source = source_of(
        schools, rng.normal(50, 8, 60).round(digits), rng.integers(100, 200, 60), task="regression"
    )
    found = run(source, task="regression")[2]
    assert found.held_out.figures["r2"] < 0.05 and found.verdict.kind == "nothing learnt"


def test_classes_of_many_cases_are_no_frequency_table():
    rng = np.random.default_rng(0)
    schools = pd.DataFrame({"school": [f"s{at // 2}" for at in range(60)]})
    source = source_of(schools, rng.integers(0, 2, 60), rng.integers(100, 200, 60))
    assert not judged(source, Tuning())[1].weights_are_counts


def test_independent_weights_count_each_case_once():
    table, y = noise(200, 1)
    groups = np.arange(200) // 4
    copies = Chunk.of(table, y[groups], "classification", groups=groups)
    np.testing.assert_allclose(independent_weights(copies, False), 0.25)
    strangers = Chunk.of(table, np.arange(200) % 2, "classification", np.full(200, 190), groups=groups)
    np.testing.assert_allclose(independent_weights(strangers, False), 1)
    np.testing.assert_allclose(independent_weights(strangers, True), 190)
