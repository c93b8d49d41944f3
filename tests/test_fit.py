"""Maximum likelihood, against published fits and against Newton's method on the full table."""

import pickle
import warnings
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from loglinear import (
    cells,
    couplings,
    effect_coding,
    indicators,
    joint,
    newton,
    random_counts,
    spin_glass,
)
from scipy.optimize import approx_fprime, linprog, minimize
from scipy.special import softmax
from scipy.stats import chi2

import mrfnb as mrf

PAIR = np.array([[40, 10], [10, 40]])
RING = "a:b + b:c + c:d + d:a"


@pytest.mark.parametrize("method", ["auto", "ipf", "gradient"])
def test_published_fits(data, method):
    published = pd.read_csv(data / "tables/published_fits.csv", dtype=str)
    assert len(published) == 11
    for row in published.itertuples():
        formula = {"all two-way": ".^2", "independence": "."}.get(row.model, row.model)
        table = mrf.read_table(data / f"tables/{row.table}.csv")
        result = mrf.fit(table, formula, weights="Freq", method=method)
        last_digit = max(10.0 ** -len(row.G2.split(".")[1]), 1e-5)
        assert result.deviance == pytest.approx(float(row.G2), abs=last_digit)
        assert result.df == int(row.df)
        assert result.p_value == pytest.approx(chi2.sf(result.deviance, result.df))
        if pd.notna(row.pearson):  # R's loglin stops early, which shows in the fourth digit
            assert result.pearson == pytest.approx(float(row.pearson), rel=2e-4)


def test_the_loopy_demo():
    result = mrf.fit(mrf.datasets.death_penalty(), ".^2", weights="count")
    fitted = 674 * np.exp(result.model.log_prob(mrf.datasets.death_penalty()))
    expected = [52.8178, 414.1822, 11.1822, 36.8178, 0.1822, 15.8178, 3.8178, 139.1822]
    assert fitted == pytest.approx(expected, abs=5e-5)
    assert (result.method, result.df, round(result.deviance, 6)) == ("ipf", 1, 0.379838)
    assert result.finite and (np.diff(result.history) > -1e-9).all()
    assert result.history[-1] == pytest.approx(result.log_likelihood)


@pytest.mark.parametrize("seed", range(12))
def test_exact_methods_agree_with_newton(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 2, 3, 4], 5).tolist())
    cliques = [[v] for v in range(5)] + [
        rng.permutation(5)[: rng.integers(2, 4)] for _ in range(seed % 6 + 1)
    ]
    counts, X = 1 + random_counts(seed, shape), effect_coding(shape, cliques)
    theta, covariance, p = newton(X, counts)
    for method in "auto", "ipf", "gradient":
        result = mrf.fit(
            cells(counts), [["abcde"[v] for v in c] for c in cliques], weights="n", method=method
        )
        assert joint(result).ravel() == pytest.approx(p, abs=1e-7)
        assert result.parameters[X.columns].to_numpy() == pytest.approx(theta, abs=1e-5)
        assert result.covariance.loc[X.columns, X.columns].to_numpy() == pytest.approx(
            covariance, abs=1e-7
        )
        assert result.df == counts.size - 1 - len(theta)
        assert result.bic == pytest.approx(
            len(theta) * np.log(counts.sum()) - 2 * counts.ravel() @ np.log(p)
        )
        assert result.aic == pytest.approx(2 * len(theta) - 2 * counts.ravel() @ np.log(p))


def test_auto_follows_the_table():
    table = cells(1 + random_counts(0, (2, 2, 2, 2)))
    edges = "a:b + a:d + b:c + b:d + c:d"
    chosen = [
        mrf.fit(table, cliques, weights="n", **options).method
        for cliques, options in [
            ("a:b:d + b:c:d", {}),
            (edges, {}),
            (nx.complete_graph("abc"), {}),
            ("a:b", {"l2": 1}),
            ("a + b", {"features": [mrf.Feature(["a", "b"], min)]}),
        ]
    ]
    assert chosen == ["closed_form", "ipf", "ipf", "gradient", "gradient"]
    with pytest.raises(ValueError, match="no closed form"):
        mrf.fit(table, edges, method="closed_form")


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (-1, 1), ("no", "yes"), "categorical"])
@pytest.mark.parametrize("as_rows", [False, True])
def test_one_fit_however_the_data_is_written(labels, as_rows):
    table, own = cells(PAIR), ("z", "y") if labels == "categorical" else labels
    for name in "ab":
        column = [own[code] for code in table[name]]
        table[name] = pd.Categorical(column, own) if labels == "categorical" else column
    rows = table.loc[table.index.repeat(table.n)]
    result = mrf.fit(rows, "a:b") if as_rows else mrf.fit(table, "a:b", weights=table.n)
    assert joint(result) == pytest.approx(PAIR / 100)
    assert result.model.states["a"] == own and type(result.model.states["a"][0]) is type(own[0])
    assert result.parameters[f"a[{own[1]}]:b[{own[1]}]"] == pytest.approx(np.log(2))
    assert result.parameters[f"a[{own[1]}]"] == pytest.approx(0)


def test_constant_and_rare_columns():
    rows = (
        (table := cells(PAIR))
        .loc[table.index.repeat(table.n)]
        .assign(c="same", d=np.arange(100) == 0)
    )
    with pytest.warns(UserWarning, match="No finite estimate"):
        plain = mrf.fit(rows, "a:b + a:c + b:c + a:d + b:d")
    assert plain.model.variables == list("abcd")
    assert joint(plain).sum(axis=(2, 3)) == pytest.approx(PAIR / 100)
    for penalty in {"l1": 0.1}, {"l2": 0.1}, {"group_l1": [5, 0.5]}:
        result = mrf.fit(rows.drop(columns="n"), ".^2", seed=0, **penalty)
        assert result.finite and np.isfinite(result.parameters).all() and joint(result).min() > 0
    with pytest.warns(UserWarning, match=r"'d': \[True\].* never occur"):
        without = mrf.fit(rows[1:], "a:b + a:d", states={"d": [False, True]}, l2=1)
    assert mrf.infer(without.model).marginal("d").values[1] == 0


@pytest.mark.parametrize("method", ["ipf", "gradient"])
def test_positive_margins_and_still_no_estimate(method):
    counts = np.array([0, 3, 4, 7, 2, 9, 5, 0]).reshape(2, 2, 2)
    with pytest.warns(UserWarning, match="No finite estimate exists.*a:b:c"):
        result = mrf.fit(cells(counts), ".^2", weights="n", method=method)
    assert result.converged and result.finite is False and result.df == 0
    assert joint(result) == pytest.approx(counts / 30, abs=1e-7) and joint(result)[0, 0, 0] == 0
    assert result.model.factors[-1].values.tolist() == (counts > 0).tolist()
    assert np.isnan(result.parameters["a[1]:b[1]"]) and "undetermined" in result.summary()


@pytest.mark.filterwarnings("ignore:No finite estimate")
def test_sparse_tables_get_their_true_support_and_df():
    shape, hidden = (2, 3, 2, 2), 0
    for seed in range(24):
        cliques = list(combinations(range(4), 2)) if seed % 2 else [(0, 1), (1, 2), (2, 3), (0, 3)]
        counts = random_counts(seed, shape, 13, 0.3)
        margins = np.hstack([indicators(shape, clique) for clique in cliques]).T
        most = [
            -linprog(-cell, A_eq=margins, b_eq=margins @ counts.ravel()).fun for cell in np.eye(24)
        ]
        support = np.array(most) > 1e-9
        hidden += (support != ((margins @ counts.ravel() == 0) @ margins == 0)).any()
        for method in "auto", "gradient":
            result = mrf.fit(
                cells(counts), [["abcd"[v] for v in c] for c in cliques], weights="n", method=method
            )
            assert (joint(result).ravel() > 0).tolist() == support.tolist()
            assert margins @ joint(result).ravel() == pytest.approx(
                margins @ counts.ravel() / 13, abs=1e-7
            )
            assert result.df == support.sum() - np.linalg.matrix_rank(margins[:, support])
            assert result.finite == support.all()
    assert hidden >= 3


def test_df_of_a_decomposable_limit():
    counts = 1 + random_counts(0, (3, 3, 2))
    counts[0, 1] = counts[:, 2, 0] = 0
    with pytest.warns(UserWarning, match="a:b never occur"):
        result = mrf.fit(cells(counts), "a:b + b:c", weights="n")
    assert result.df == 2 + 1 + 0  # (rows - 1)(columns - 1) in each slice of b


def test_a_ladder_of_200():
    model, rows = spin_glass((2, 100), 3000)
    result, true = mrf.fit(rows, model.graph), couplings(model)
    assert result.method == "ipf" and result.n_parameters == 498 and result.p_value is None
    found, answer = couplings(result.model), mrf.infer(result.model)
    for u, v in model.edges[::37]:
        assert answer.marginal(u, v).values == pytest.approx(
            mrf.Factor.from_data(rows[[u, v]]).values, abs=1e-7
        )
    errors = result.standard_errors[200 * 2 :: 4].to_numpy()
    z = np.array([found[edge] - true[edge] for edge in found]) / errors
    assert 0.85 < z.std() < 1.15


def test_approximate_methods_approach_the_maximum():
    model, rows = spin_glass((3, 3), 3000)
    exact = mrf.fit(rows, model.graph)
    pseudo = mrf.fit(rows, model.graph, method="pseudolikelihood")
    assert ((pseudo.parameters - exact.parameters).abs() < exact.standard_errors).all()
    assert pseudo.p_value is pseudo.aic is pseudo.standard_errors is None
    options = {
        "pseudocount": 1e-3,
        "method": "stochastic",
        "max_iter": 2000,
        "seed": 1,
    }  # a cold start
    sampled = mrf.fit(rows, model.graph, **options)
    assert ((sampled.parameters - exact.parameters).abs() < exact.standard_errors / 2).all()
    assert sampled.parameters.equals(mrf.fit(rows, model.graph, **options).parameters)
    with pytest.warns(mrf.ConvergenceWarning, match="stochastic did not converge"):
        assert not mrf.fit(rows, model.graph, **options | {"max_iter": 2}).converged


def test_pseudolikelihood_is_what_its_definition_says():
    counts, X = (
        1 + random_counts(3, (2, 3, 2, 2)),
        effect_coding((2, 3, 2, 2), [(0, 1), (1, 2), (2, 3), (0, 3)]),
    )

    def loss(theta):
        scores = (X.to_numpy() @ theta).reshape(counts.shape)
        return -sum((counts * np.log(softmax(scores, axis))).sum() for axis in range(4)) / 400

    result = mrf.fit(cells(counts), RING, weights="n", method="pseudolikelihood")
    assert np.abs(approx_fprime(result.parameters[X.columns], loss)).max() < 1e-6


def test_a_wide_model_is_approximated_or_refused():
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 40)))
    result = mrf.fit(rows, ".^2", l1=30)
    assert result.method == "pseudolikelihood" and result.log_likelihood is None
    assert "too wide" in result.summary()
    with pytest.raises(mrf.TooLargeError, match="width 39.*pseudolikelihood"):
        mrf.fit(rows, ".^2", method="ipf")
    with pytest.raises(mrf.TooLargeError, match="smaller cliques"):
        mrf.fit(rows, [list(rows)])


def test_tied_features_give_maxent():
    counts, x = random_counts(1, (3, 3, 3)), np.indices((3, 3, 3)).reshape(3, -1)
    features = [
        mrf.Feature([["a", "b"], ["c", "b"], ["b", "a"]], lambda u, v: u * (v == 0), name="tied"),
        mrf.Feature(["c", "a"], lambda c, a: 1000 * (c - 2 * a) + 2e4),
    ]
    X = np.column_stack(
        [(x[0] + x[2]) * (x[1] == 0) + x[1] * (x[0] == 0), 1000 * (x[2] - 2 * x[0])]
    )
    result = mrf.fit(cells(counts), features=features, weights="n")
    most = mrf.maxent(X, counts.ravel() @ X / 400)
    assert result.parameters.to_dict() == pytest.approx(
        {"tied": most.theta[0], "feature 1": most.theta[1]}, rel=1e-5
    )
    assert result.covariance.to_numpy() == pytest.approx(newton(X, counts)[1], rel=1e-5)
    assert result.df == 24 and pickle.loads(pickle.dumps(result)).summary() == result.summary()


def test_features_beside_cliques_and_repeated_features():
    counts, same = 1 + random_counts(2, (3, 3)), mrf.Feature(["a", "b"], lambda a, b: a == b)
    theta, _, p = newton(effect_coding((3, 3), [[0], [1]]).assign(same=np.eye(3).ravel()), counts)
    once, twice = (
        mrf.fit(cells(counts), "a + b", features=[same] * k, weights="n") for k in (1, 2)
    )
    assert once.parameters["feature 0"] == pytest.approx(theta[-1]) and once.df == twice.df == 3
    assert joint(twice).ravel() == pytest.approx(p) and twice.standard_errors[-2:].isna().all()


def test_a_feature_at_its_extreme():
    agree = [mrf.Feature(["a", "b"], lambda a, b: a == b), mrf.Feature(["a"], float)]
    with pytest.warns(UserWarning, match="No finite estimate"):
        result = mrf.fit(cells([[1, 0], [0, 3]]), features=agree, weights="n")
    assert joint(result).ravel() == pytest.approx([0.25, 0, 0, 0.75])
    assert result.parameters.tolist() == pytest.approx([np.nan, np.log(3)], nan_ok=True)
    with pytest.warns(mrf.ConvergenceWarning, match="grow without end"):
        mrf.fit(cells([[1, 0], [0, 3]]), features=agree, weights="n", method="pseudolikelihood")


@pytest.mark.parametrize("method", ["closed_form", "ipf", "gradient"])
def test_a_pseudocount_adds_to_each_cell(method):
    result = mrf.fit(cells([[3, 0], [1, 0]]), "a:b", weights="n", pseudocount=1, method=method)
    assert joint(result) == pytest.approx(np.array([[4, 1], [2, 1]]) / 8)
    assert result.log_likelihood == pytest.approx(np.log(0.5**3 / 4)) and result.aic is None


@pytest.mark.parametrize(
    ("cliques", "method"), [("a:b + b:c + c:d", "closed_form"), (RING, "ipf"), (RING, "gradient")]
)
def test_em_maximises_the_likelihood_of_what_was_seen(cliques, method):
    rng, table = np.random.default_rng(0), cells(random_counts(5, (2, 3, 2, 2), 600))
    rows = table.loc[table.index.repeat(table.n), list("abcd")].mask(rng.random((600, 4)) < 0.3)
    rows = rows.astype("Int64").dropna(how="all")
    X = effect_coding(
        (2, 3, 2, 2), [["abcd".index(x) for x in c.split(":")] for c in cliques.split(" + ")]
    )
    codes = rows.fillna(-1).to_numpy(int)[:, None]
    fits = ((codes == table[list("abcd")].to_numpy()) | (codes < 0)).all(axis=2)

    def loss(theta):
        p = softmax(X.to_numpy() @ theta)
        return -np.log(fits @ p).sum(), (len(fits) * p - (1 / (fits @ p)) @ fits * p) @ X.to_numpy()

    best = minimize(loss, np.zeros(X.shape[1]), jac=True)
    result = mrf.fit(rows, cliques, missing="em", method=method)
    assert result.parameters[X.columns].to_numpy() == pytest.approx(best.x, abs=1e-4)
    assert result.log_likelihood == pytest.approx(-best.fun) and result.deviance is None
    errors = np.sqrt(np.diag(np.linalg.inv(approx_fprime(best.x, lambda x: loss(x)[1]))))
    assert result.standard_errors[X.columns].to_numpy() == pytest.approx(errors, rel=1e-3)
    assert result.finite and (np.diff(result.history) > -1e-9).all()
    assert mrf.fit(rows, "a + b", missing="drop").n_cases == len(rows[["a", "b"]].dropna())


@pytest.mark.parametrize(
    "options",
    [{"missing": "drop"}, {"missing": "em"}, {"missing": "drop", "l2": [1, 9], "seed": 0}],
)
def test_dask_partitions_give_the_same_fit(options):
    import dask.dataframe as dd

    table = cells(1 + random_counts(0, (3, 2, 2)))
    table["a"] = table.a.map({0: "z", 1: "y", 2: "x"})  # each partition lacks some labels
    table.loc[[0, 1, 7], "b"] = np.nan  # and the first has no complete row
    table = pd.concat([table, table[4:]], ignore_index=True).assign(ignored=np.arange(20) / 7)
    parts = dd.from_pandas(table, npartitions=10)
    here, there = (
        mrf.fit(x[x.n != table.n[5]], "a:b + b:c + a:c", weights="n", pseudocount=0.5, **options)
        for x in (table, parts)
    )
    assert there.summary() == here.summary()
    assert joint(there) == pytest.approx(joint(here), abs=1e-9)


def test_dask_counts_without_keeping_rows(monkeypatch):
    import dask.dataframe as dd

    monkeypatch.setattr("mrfnb.learning.data.dask.MOST_ROWS_KEPT", 3)
    table = cells(1 + random_counts(0, (3, 2, 2)))
    here, there = (
        mrf.fit(x, ".^2", weights="n") for x in (table, dd.from_pandas(table, npartitions=3))
    )
    assert there.deviance is None and there.aic == pytest.approx(here.aic)


@pytest.mark.parametrize(
    ("cliques", "options", "message"),
    [
        ("a:q", {}, "no column 'q'; its columns are 'a', 'b'"),
        ("a:id", {}, "'id' has 60 different values.*an ID"),
        ("a:height", {}, "'height'.*continuous measure"),
        ("a:gap", {}, r"missing in 'gap' \(1\)"),
        ("a +", {}, "lacks a name"),
        (None, {}, "give cliques or features"),
        ("a:b", {"weights": "b"}, "both the weights and a variable"),
        ("a", {"weights": "gap"}, "weights in column 'gap' must be finite"),
        ("a", {"states": {"a": [0, 2]}}, "'a' holds 1"),
        ("a", {"method": "newton"}, "valid: 'auto'"),
        ("a", {"l1": -1}, "l1 must be a number from 0 up"),
        ("a", {"l1": "cv"}, "something to penalise"),
        ("a:b", {"l1": "cv", "l2": "cv"}, "only one penalty"),
        ("a:b", {"l2": 1, "method": "ipf"}, "no features or penalties"),
        ("a", {"features": [mrf.Feature(["a"], str)]}, "'feature 0' gave '0'"),
        ("a", {"features": [mrf.Feature(["a", "b"], abs)]}, r"failed on the labels \(0, 0\)"),
    ],
)
def test_bad_input_is_named(cliques, options, message):
    n = np.arange(60)
    rows = pd.DataFrame(
        {"a": n % 2, "b": n % 3, "id": n, "height": n / 7, "gap": np.where(n, 1, np.nan)}
    )
    with pytest.raises(ValueError, match=message):
        mrf.fit(rows, cliques, **options)


def test_stopping_early_is_reported():
    with pytest.warns(mrf.ConvergenceWarning, match="ipf did not converge"):
        result = mrf.fit(mrf.datasets.substance_use(), ".^2", weights="count", max_iter=2)
    assert not result.converged and result.p_value is None and "NOT converged" in repr(result)


def test_labels_stay_text_in_displays():
    table = cells([[4, 0], [1, 2]], ["<b>", "$x^$"])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        result = mrf.fit(table, [["<b>", "$x^$"]], weights="n")
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    ax = mrf.fit(table, [["<b>", "$x^$"]], weights="n", l2=1).plot()
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[1].get_text() == r"\$x^\$[1]"
