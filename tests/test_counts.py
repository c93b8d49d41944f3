"""Counts in each form that people have them, and rows that must not be taken for counts."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import mrfnb as mrf
from mrfnb.cli import main

CELLS = mrf.datasets.substance_use().set_axis(["a", "b", "c", "Freq"], axis=1)
CASES = CELLS.loc[CELLS.index.repeat(CELLS.Freq), ["a", "b", "c"]].reset_index(drop=True)
PAIR = pd.DataFrame({"a": list("xxyy"), "b": [0, 1, 0, 1], "Freq": [40, 10, 15, 35]})
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def crossed(**options):
    return pd.crosstab([CASES.a, CASES.b], CASES.c, **options)


@pytest.mark.parametrize(
    "data, formula, weights",
    [
        (CELLS, "Freq ~ a:b + a:c + b:c", None),
        (CELLS, "Freq~.^2", None),
        (CELLS, "`Freq` ~ .^2", "Freq"),
        (CELLS, "~ .^2", "Freq"),
        (CELLS.set_axis(range(4), axis=1), "3 ~ .^2", None),
        (CELLS.rename(columns={"a": "a~z"}), "a~z:b + a~z:c + b:c", "Freq"),
        (CELLS.rename(columns={"a": "a~z"}), "Freq ~ `a~z`:b + `a~z`:c + b:c", None),
        (CASES.value_counts(), ".^2", None),
        (CASES.groupby(["a", "b", "c"]).size(), "Freq ~ .^2", None),
        (CASES.value_counts().unstack(), ".^2", None),
        (crossed(), ".^2", None),
        (crossed(), iter([("a", "b"), ("a", "c"), ("b", "c")]), None),
        (crossed(margins=True), ".^2", None),
        (crossed(margins=True).T, "a:b + a:c + b:c", None),
        (crossed(margins=True, margins_name="Total").stack(), ".^2", None),
        (crossed(margins=True).iloc[:-1], ".^2", None),
    ],
)
def test_every_form_of_counts_gives_the_published_fit(data, formula, weights):
    result = mrf.fit(data, formula, weights=weights)
    assert (result.n_cases, round(result.deviance, 3), result.df) == (2276, 0.374, 1)
    assert not result.notes


@pytest.mark.parametrize("table", [CASES.value_counts(), crossed(), crossed(margins=True)])
def test_the_siblings_take_tables(table):
    peer = chi2_contingency(pd.crosstab(CASES.a, CASES.c), correction=False).statistic
    assert mrf.independence_test(table, "a", "c", method="chi2").statistic == pytest.approx(peer)
    found, expected = (mrf.learn_structure(own).edges for own in (table, CASES))
    pd.testing.assert_frame_equal(found, expected)


def test_a_table_keeps_its_labels():
    rows = PAIR.loc[PAIR.index.repeat(PAIR.Freq)].reset_index(drop=True)
    totalled = mrf.fit(pd.crosstab(rows.a, rows.b, margins=True), "a:b").model
    assert totalled.states == {"a": ("x", "y"), "b": (0, 1)}
    answers = pd.crosstab(rows.a.map({"x": "None", "y": "All"}), rows.b)  # half say "All"
    assert mrf.fit(answers, "a:b").model.states["a"] == ("All", "None")
    sparse = rows[(rows.a == "x") | (rows.b == 0)].value_counts(["a", "b"]).unstack()
    assert mrf.fit(sparse, "a + b").n_cases == 65


@pytest.mark.parametrize(
    "data, formula, weights, message",
    [
        (CELLS, "Freq ~ a + b", "c", "leave out weights"),
        (CELLS, "Freq ~ a + b", np.ones(8), "leave out weights"),
        (CELLS, "n ~ a + b", None, "no column 'n'"),
        (CELLS, "a ~ b", None, "weights in column 'a'"),
        (CELLS, "Freq + a ~ b", None, "one column of counts"),
        (CELLS, "Freq ~ Freq + a", None, "both the weights and a variable"),
        (crossed(), "a + b", np.ones(4), "its own counts"),
        (crossed(margins=True, margins_name="Everyone"), ".", None, "look like totals"),
        (crossed(normalize="index"), "a + c", None, "shares"),
        (crossed(normalize=True, margins=True), "a + c", None, "shares"),
        (CASES.value_counts(normalize=True), ".", None, "shares"),
        (-CASES.value_counts(), ".", None, "negative"),
        (CELLS.Freq, ".", None, "a name for each variable"),
    ],
)
def test_unclear_counts_are_refused(data, formula, weights, message):
    with pytest.raises(ValueError, match=message):
        mrf.fit(data, formula, weights=weights)


@pytest.mark.parametrize("rows, codes", [(12, [0, 1]), (40, [1, 2, 3, 4, 5]), (200, [10, 20, 99])])
def test_pivoted_answers_stay_cases(rows, codes):
    answers = pd.DataFrame(np.random.default_rng(0).choice(codes, (rows, 3)), columns=list("pqr"))
    answers = answers.rename_axis(index="respondent", columns="item")
    assert mrf.fit(answers, ".").n_cases == mrf.learn_structure(answers).n_cases == rows
    assert mrf.independence_test(answers.head(3), "p", "q").n_cases == 3


def test_small_counts_are_a_table_only_when_its_axes_are_named():
    tea = pd.DataFrame([[3, 1], [1, 3]]).rename_axis(index="poured", columns="guessed")
    assert mrf.fit(tea, "poured:guessed").n_cases == 8
    with pytest.warns(UserWarning, match=r"table.stack\(\)"):
        assert mrf.fit(tea, ".").n_cases == 2
    assert mrf.fit(tea.stack(), ".").n_cases == 8


@pytest.mark.parametrize(
    "data",
    [PAIR, PAIR.head(3), CELLS, CELLS.assign(id=list("stuvwxyz"))]
    + [PAIR.rename(columns={"Freq": "people"})],
)
def test_forgotten_weights_get_a_note(data):
    with pytest.warns(UserWarning, match="weights='(Freq|people)'"):
        result = mrf.fit(data, "a + b")
    assert result.n_cases == len(data) and "weights=" in result.notes[0]
    assert result.log_likelihood == mrf.fit(data[["a", "b"]], "a + b").log_likelihood
    with pytest.warns(UserWarning, match="weights='(Freq|people)'"):
        mrf.independence_test(data, "a", "b")


def test_counts_taken_for_a_variable_get_a_note():
    for call in lambda: mrf.fit(CELLS, "."), lambda: mrf.learn_structure(CELLS):
        with pytest.warns(UserWarning, match="weights='Freq'"):
            call()


@pytest.mark.parametrize("rows, columns", [(30, 2), (100, 6), (60, 20), (500, 40)])
def test_ordinary_cases_get_no_note(rows, columns):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(rows, columns)))
    data = data.assign(id=range(rows), age=rng.integers(18, 90, rows), n=rng.integers(5, size=rows))
    data = data.assign(weight=rng.normal(70, 9, rows), tags=[[]] * rows)
    for used in 2, columns:
        assert not any("weights=" in x for x in mrf.fit(data, [[v] for v in range(used)]).notes)


def test_the_commands(saved, capsys, monkeypatch):
    monkeypatch.chdir(saved("t.csv", CELLS.to_csv(index=False)).parent)
    warnings.simplefilter("always")
    assert main(["fit", "t.csv", "Freq ~ .^2", "--output", "m.npz"]) == 0
    out, err = capsys.readouterr()
    assert "0.3740" in out and not err
    for line in ["fit", "t.csv", "a + b"], ["learn", "t.csv", "--columns", "a,b"]:
        assert main(line) == 0 and capsys.readouterr().err.count("add --weights Freq") == 1
    assert main(["learn", "t.csv", "--exclude", "c"]) == 2
    assert "may hold counts" in capsys.readouterr().err
    saved("t.csv", CASES.assign(n=np.arange(2276) % 4).to_csv(index=False))
    for line in ["fit", "t.csv", "a + b"], ["learn", "t.csv"]:
        assert main(line) == 0 and "--weights" not in capsys.readouterr().err
