import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError, SeparationError


def test_table_has_baselines_counts_and_the_odds_ratios_of_a_cross_table():
    cells = pd.DataFrame({"arm": ["drug", "drug", "none", "none"], "y": [1, 0] * 2, "w": [30, 10, 20, 40]})
    table = oddsmith.fit("y ~ C(arm, ref='none')", cells, weights="w").publication_table(cells)
    low, high = 6 * np.exp(np.array([-1.959964, 1.959964]) * np.sqrt((1 / cells.w).sum()))
    assert [re.split(r"\s{2,}", line.strip()) for line in table.text().splitlines()[2:5]] == [
        ["arm"],
        ["none", "60", "20 (33.3%)", "1 (reference)"],
        ["drug", "40", "30 (75.0%)", f"6.00 ({low:.2f} to {high:.2f})", "<0.001"],
    ]
    assert "N = 100, with 50 events" in table.text()
    frame = table.to_frame()
    assert frame.term.tolist() == ["arm=none", "arm=drug"] and frame.odds_ratio.tolist() == pytest.approx(
        [1, 6]
    )


def test_each_equation_counts_its_own_class(study, kind, ours):
    X, _, targets = study
    model = ours().fit(X, targets[kind])
    frame = model.publication_table(X, targets[kind]).to_frame()
    levels = frame[frame.term.str.startswith("region")]
    assert levels.rows[:3].tolist() == X.region.value_counts().sort_index().tolist()
    if kind == "linear":
        assert (
            "events" not in frame and frame.coef[frame.term != "region=east"].tolist() == model.coef_.tolist()
        )
    else:
        assert levels.events.tolist() == pd.crosstab(targets[kind], X.region)[1:].to_numpy().ravel().tolist()


def test_users_text_stays_text(study, tmp_path):
    X, _, targets = study
    nasty = "<b>x</b> | *a* [l](http://h) $1$ \\input{f} 5% & #_^~\x1b[2J\nend"
    data = X.assign(y=targets["binary"], region=X.region.replace("west", nasty))
    table = oddsmith.fit("y ~ region", data).publication_table(data)
    shown = nasty.replace("\x1b", "\\x1b").replace("\n", "\\n")
    assert shown in table.text()
    cells = ["".join(cell.itertext()).strip() for cell in ElementTree.fromstring(table.html()).iter("td")]
    assert shown in cells
    (row,) = [line for line in table.markdown().splitlines() if "input" in line]
    assert shown in re.sub(r"\\(\W|_)", r"\1", row)
    bare = re.sub(r"\\(\W|_)|&nbsp;", "", row)
    assert bare.count("|") == 6 and not set(bare) & set("<>*[]$_~&:")
    (row,) = [line for line in table.latex().splitlines() if "input" in line]
    bare = re.sub(r"\\text\w+\{\}|\\[{}$&#_%]|\{[][*]\}", "", row[2:-2])
    assert bare.count("&") == 4 and not set(bare) & set("\\{}$#_%^~<>|[]")
    table.save(tmp_path / "t.tex")
    assert (tmp_path / "t.tex").read_text() == table.latex() + "\n"
    with pytest.raises(InputError, match=r"\.md"):
        table.save(tmp_path / "t.docx")


def separation(data, **options):
    with pytest.raises(SeparationError) as raised:
        oddsmith.fit("y ~ x + shop", data, **options)
    assert len(str(raised.value)) < 500
    return str(raised.value)


def test_a_separation_error_names_the_classes_and_counts_their_rows():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=900), "shop": "a", "y": random.choice(list("pqr"), 900)})
    data.loc[:11, "shop"], data.loc[:11, "y"] = "z", list("ppq") * 4
    assert (
        "'shop=z' can tell 'r' from 'p', 'q' perfectly on 12 rows of 900 (8 of 'p', 4 of 'q')"
        in separation(data)
    )
    assert "'r' from 'not r' perfectly on 12 rows of 900 (all 'not r')" in separation(data, positive="r")
    assert "--min-level" in separation(data)
    data.loc[:1, ["x", "y"]] = 9, "rare"
    assert "'x' can tell the 2 rows of 'rare' from 898 of 'p', 'q', 'r'" in separation(
        data.assign(shop=data.x**2)
    )
    assert "more can tell" in separation(data.assign(shop=[f"s{at // 3}" for at in range(900)]))
