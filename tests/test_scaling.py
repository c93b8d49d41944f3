"""`ipf`, `rake` and `fit_gaussian`: three ways of matching moments."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from loglinear import cells, indicators
from scipy.optimize import linprog, minimize
from scipy.special import kl_div
from scipy.stats import multivariate_normal

import mrfnb as mrf


def test_the_first_demo():
    p = np.array([[25, 10, 2], [3, 19, 1], [4, 3, 22]]) / 89
    result = mrf.ipf(np.ones((3, 3)), {0: p.sum(axis=1), 1: p.sum(axis=0)})
    assert result.potentials[0].round(4).tolist() == [0.1386, 0.0861, 0.1086]
    assert result.potentials[1].round(4).tolist() == [1.0787, 1.0787, 0.8427]
    assert result.history[1] < 1e-15


def test_own_margins_change_nothing_in_any_axis_order():
    seed = np.arange(1.0, 9).reshape(2, 2, 2)
    margins = {(1, 0): seed.sum(2).T, (1, 2): seed.sum(0), (0, -1): seed.sum(1)}
    assert mrf.ipf(seed, margins).table == pytest.approx(seed)


def test_the_answer_is_the_nearest_table_and_the_potentials_give_it():
    rng = np.random.default_rng(0)
    seed, truth = rng.random((2, 3, 2, 9, 8))
    before, margins = (
        seed.copy(),
        {(3, 0, 1): np.einsum("abcd->dab", truth), (2, 0): np.einsum("abcd->ca", truth)},
    )
    result = mrf.ipf(np.asfortranarray(seed), margins)
    assert result.table == pytest.approx(
        np.einsum("abcd,dab,ca->abcd", seed, *result.potentials.values())
    )
    features = np.hstack([indicators(seed.shape, axes) for axes in margins])
    nearest = mrf.maxent(features, truth.ravel() @ features / truth.sum(), prior=seed.ravel())
    assert result.table.ravel() / truth.sum() == pytest.approx(nearest.p) and (seed == before).all()


def test_zero_targets_and_labels_in_any_order():
    assert mrf.ipf(np.ones((2, 2)), {0: [0, 10], 1: [4, 6]}).table.tolist() == [[0, 0], [4, 6]]
    assert mrf.ipf(np.ones((2, 2)), {1: [2, 2], 0: [0, 4]}).table.tolist() == [[0, 0], [2, 2]]
    table = pd.Series(1, pd.MultiIndex.from_product([["x", "y"], [5, 7]], names=["row", "col"]))
    margins = [
        pd.Series({7: 6, 9: 0, 5: 4}).rename_axis("col"),
        pd.Series({"y": 10, "x": 0}).rename_axis("row"),
    ]
    result = mrf.ipf(table, margins)
    assert result.table.to_dict() == {("x", 5): 0, ("x", 7): 0, ("y", 5): 4, ("y", 7): 6}
    assert result.potentials[0].to_dict() == pytest.approx({7: 3, 9: 0, 5: 2})


AGREE, DIFFER = [[4.5, 0.5], [0.5, 4.5]], [[0.5, 4.5], [4.5, 0.5]]


@pytest.mark.parametrize(
    ("table", "margins", "message"),
    [
        (np.ones((2, 2)), {0: [3, 7], 1: [4, 7]}, "10 ≠ 11"),
        (np.eye(2), {0: [1, 2], 1: [2, 1]}, "margins 0 and 1 together"),
        (np.eye(2), {0: [1, 2], 1: [1.00001, 1.99999]}, "margins 0 and 1 together"),
        ([[0, 0], [1, 1]], {0: [1, 2]}, "margin 0 wants 1 for 0"),
        (np.ones((2, 2, 2)), {(0, 1): AGREE, (1, 2): [[1, 1], [4, 4]]}, "total for 0: 5 ≠ 2"),
        (np.ones((2, 2, 2)), {(0, 1): AGREE, (1, 2): AGREE, (0, 2): DIFFER}, r"\(0, 2\) together"),
    ],
)
def test_impossible_margins(table, margins, message):
    with pytest.raises(mrf.InfeasibleError, match=message):
        mrf.ipf(table, margins)


@pytest.mark.filterwarnings("ignore:the margins can be met only", "ignore:the targets leave")
def test_feasibility_agrees_with_a_linear_program():
    rng, verdicts = np.random.default_rng(0), []
    margins = np.hstack([indicators((4, 4), [0]), indicators((4, 4), [1])]).T
    for _ in range(30):
        seed, rows = rng.random((4, 4)) < 0.7, rng.integers(1, 5, 4)
        columns = rng.permutation(rows)
        found = linprog(np.zeros(seed.sum()), A_eq=margins[:, seed.ravel()], b_eq=[*rows, *columns])
        survey, targets = (
            cells(seed).query("n > 0"),
            {"a": dict(enumerate(rows)), "b": dict(enumerate(columns))},
        )
        verdicts.append(found.success)
        if found.success:
            table = mrf.ipf(seed, {0: rows, 1: columns}).table
            assert margins @ table.ravel() == pytest.approx([*rows, *columns])
            assert mrf.rake(survey, targets).weights.to_numpy() == pytest.approx(
                table[seed], abs=1e-6
            )
            continue
        with pytest.raises(mrf.InfeasibleError):
            mrf.ipf(seed, {0: rows, 1: columns})
        with pytest.raises(mrf.InfeasibleError):
            mrf.rake(survey, targets)
    assert 8 < sum(verdicts) < 22


def test_a_limit_and_an_early_stop_are_reported():
    with pytest.warns(UserWarning, match="only by emptying"):
        assert mrf.ipf([[1, 1], [0, 1]], {0: [1, 1], 1: [1, 1]}).table == pytest.approx(np.eye(2))
    with pytest.warns(mrf.ConvergenceWarning, match="margin 0"):
        assert not mrf.ipf([[9, 1], [1, 9]], {0: [1, 9], 1: [5, 5]}, max_iter=3).converged


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    columns = {"sex": ["f", "f", "m"], "age": [20, 40, 60], "zone": ["n", "s"]}
    frame = pd.DataFrame({name: rng.choice(own, 40) for name, own in columns.items()})
    return frame.assign(start=rng.uniform(1, 3, 40)).set_axis(rng.permutation(40) // 2)


JOINT = {("s", "f"): 0.2, ("n", "f"): 0.3, ("s", "m"): 0.25, ("n", "m"): 0.25}
TARGETS = {("zone", "sex"): JOINT, "age": pd.Series({60: 0.45, 20: 0.35, 40: 0.2})}


@pytest.mark.parametrize("bounds", [None, (0.15, 5.5)])
def test_raked_weights_are_the_nearest_that_fit(survey, bounds):
    result, start = (
        mrf.rake(survey, TARGETS, weights="start", bounds=bounds),
        survey.start.to_numpy(),
    )
    rows = [(survey.zone == z) & (survey.sex == s) for z, s in JOINT] + [
        survey.age == 60,
        survey.age == 20,
    ]
    wanted = np.array([*JOINT.values(), 0.45, 0.35]) * start.sum()
    best = minimize(
        lambda w: kl_div(w, start).sum(),
        start,
        bounds=np.outer(start, bounds or (0.01, 99)),
        constraints={"type": "eq", "fun": lambda w: np.array(rows) @ w - wanted},
        tol=1e-12,
    )
    assert result.weights.to_numpy() == pytest.approx(best.x, abs=1e-4)
    assert result.weights.index.equals(survey.index) and result.converged
    assert result.design_effect == pytest.approx(1 + best.x.var() / best.x.mean() ** 2, abs=1e-4)
    assert np.isclose((result.weights.to_numpy() / start).max(), 5.5) == bool(bounds)


def test_shares_follow_totals_and_may_be_rounded(survey):
    targets = {"age": dict.fromkeys([20, 40, 60], 0.333), "sex": {"f": 4e6, "m": 5e6}}
    weights = mrf.rake(survey, targets, bounds=(0.2, 5)).weights
    assert weights.groupby(survey.age.to_numpy()).sum().tolist() == pytest.approx([3e6] * 3)


def test_rounded_percentages(survey):
    targets = {"sex": {"f": 49.31, "m": 50.68}, "zone": {"n": 33.34, "s": 66.67}}
    with pytest.warns(UserWarning, match="rounded percentages") as said:
        weights = mrf.rake(survey, targets).weights
    assert ["99.99" in str(said[0].message), "100.01" in str(said[1].message)] == [True, True]
    assert weights[survey.sex == "f"].sum() == pytest.approx(49.31 / 0.9999)
    assert weights[survey.zone == "n"].sum() == pytest.approx(33.34 / 1.0001)
    agreed = {"sex": {"f": 49, "m": 50}, "zone": {"n": 33, "s": 66}}
    assert mrf.rake(survey, agreed).weights.sum() == pytest.approx(99)
    with pytest.raises(mrf.InfeasibleError, match="99 ≠ 105"):
        mrf.rake(survey, agreed | {"zone": {"n": 39, "s": 66}})


@pytest.mark.parametrize("bounds", [None, (0.5, 1.6)])
def test_skipped_questions_against_a_general_optimiser(bounds):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({x: rng.choice([0, 1, np.nan], 60, p=[0.4, 0.4, 0.2]) for x in "abc"})
    joint = {(0, 0): 0.2, (0, 1): 0.3, (1, 0): 0.25, (1, 1): 0.25}
    targets, start = {"a": {0: 27, 1: 33}, ("b", "c"): joint}, rng.uniform(0.8, 1.2, 60)
    with pytest.raises(ValueError, match='missing="ignore"'):
        mrf.rake(data, targets)
    result = mrf.rake(data, targets, weights=start, bounds=bounds, missing="ignore")
    both = data.b.notna() & data.c.notna()
    rows = [(data.a == 0) - 0.45 * data.a.notna()]
    rows += [((data.b == b) & (data.c == c)) - s * both for (b, c), s in list(joint.items())[1:]]
    best = minimize(
        lambda w: kl_div(w, start).sum(),
        start,
        bounds=np.outer(start, bounds or (0.01, 99)),
        constraints={"type": "eq", "fun": lambda w: [*np.array(rows) @ w, w.sum() - 60]},
        tol=1e-12,
    )
    assert result.converged and result.weights.to_numpy() == pytest.approx(best.x, abs=1e-4)
    assert np.isclose((result.weights / start).max(), 1.6) == bool(bounds)
    assert result.margins.after.tolist() == pytest.approx([0.45, 0.55, *joint.values()])


def test_a_question_that_few_answered():
    data = pd.DataFrame({"a": [0, 0, 1] + [None] * 9997, "b": [0, 1] * 5000})
    result = mrf.rake(data, {"a": {0: 0.2, 1: 0.8}, "b": {0: 0.3, 1: 0.7}}, missing="ignore")
    assert result.converged and result.weights[2] / result.weights[:3].sum() == pytest.approx(0.8)


def test_labelled_tables_in_every_shape():
    rows = pd.DataFrame({"a": list("xxxyyyyyyy"), "b": list("uvvuuuvvvv")})
    wide, counts = pd.crosstab(rows.a, rows.b), rows.value_counts()
    right = mrf.ipf([[1, 2], [3, 4]], {0: [6, 4], 1: [2, 8]}).table
    census = pd.DataFrame({"a": list("yyyyxxxxxx"), "b": list("vvvvvvvvuu")})
    by_name = {"b": {"v": 8, "u": 2}, "a": {"y": 4, "x": 6}}
    listed = [census.a.value_counts(), census.b.value_counts().reset_index()]
    by_axis = {0: [6, 4], 1: pd.Series(by_name["b"])}
    for margins in by_name, listed, by_axis:
        scaled = mrf.ipf(wide, margins).table
        assert scaled.columns.equals(wide.columns) and np.allclose(scaled, right)
    assert np.allclose(mrf.ipf(wide.rename_axis(index=None, columns=None), by_axis).table, right)
    for margins in by_name, listed:
        assert np.allclose(
            mrf.ipf(counts, margins).table.unstack().loc[["x", "y"], ["u", "v"]], right
        )
        long = mrf.ipf(counts.reset_index(), margins).table
        assert np.allclose(long.pivot(index="a", columns="b", values="count"), right)
    assert np.allclose(mrf.ipf(wide, [wide.T * 2]).table, wide * 2)
    assert np.allclose(mrf.rake(rows, {("a", "b"): wide.T * 2}).weights, 2)
    with pytest.raises(ValueError, match="must map labels"):  # its order is that of its counts
        mrf.ipf(counts, {"a": [6, 4]})
    with pytest.raises(ValueError, match="no target for 'All'"):
        mrf.ipf(pd.crosstab(rows.a, rows.b, margins=True), by_name)


@pytest.mark.parametrize(
    ("targets", "options", "error", "message"),
    [
        ({"sex": {"f": 1, "m": 9}}, {"bounds": (0.5, 2)}, mrf.InfeasibleError, "margin sex misses"),
        (
            {"sex": {"f": 3, "m": 7}, "zone": {"n": 4, "s": 7}},
            {},
            mrf.InfeasibleError,
            "sex and zone.*10 ≠ 11",
        ),
        (
            {"sex": {"f": 1, "M": 1}},
            {},
            mrf.InfeasibleError,
            r"'M', but the data has only \['f', 'm'\]",
        ),
        ({"sex": {"f": 0, "m": 1}}, {"bounds": (0.1, 9)}, mrf.InfeasibleError, "margin sex"),
        ({"sex": {"f": 1}}, {}, ValueError, "no target for 'm'"),
        ({"sex": {"f": -1, "m": 2}}, {}, ValueError, "must not be negative"),
        ({"sex": [0.5, 0.5]}, {}, ValueError, "must map labels"),
        ({"Sex": {"f": 1}}, {}, ValueError, "no column 'Sex'"),
        (TARGETS, {"bounds": (2, 1)}, ValueError, "bounds must be"),
    ],
)
def test_bad_targets_are_named(survey, targets, options, error, message):
    with pytest.raises(error, match=message):
        mrf.rake(survey, targets, **options)


@pytest.mark.parametrize("rows", [5, 200])
def test_a_gaussian_matches_its_edges(rows):
    graph, rng = (
        nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3)),
        np.random.default_rng(0),
    )
    data = pd.DataFrame(rng.normal(size=(rows, 9)).cumsum(axis=1) * np.logspace(-2, 2, 9) + 50)
    result, joined = mrf.fit_gaussian(data, graph), nx.to_numpy_array(graph) + np.eye(9) > 0
    assert (result.precision.to_numpy()[~joined] == 0).all()
    assert np.linalg.inv(result.precision)[joined] == pytest.approx(
        data.cov(ddof=0).to_numpy()[joined], rel=1e-5
    )
    units = data.std()
    density = multivariate_normal(result.mean / units, result.covariance / np.outer(units, units))
    assert result.log_likelihood == pytest.approx(
        density.logpdf(data / units).sum() - rows * np.log(units).sum()
    )
    assert result.df == 24 and (result.deviance is None) == (rows == 5)


def test_a_gaussian_ring_has_an_estimate_just_when_geometry_says():
    """Three centred rows make each column a line in a plane. No estimate exists just when the
    lines go round in the ring's own order."""
    for seed in range(40):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(3, 4)))
        plane = np.linalg.svd(data - data.mean())[2]
        order = np.argsort(np.arctan2(plane[1], plane[0]) % np.pi)
        if (order[0] - order[2]) % 4 != 2:
            assert mrf.fit_gaussian(data, nx.cycle_graph(4), tol=1e-5).converged is True
            continue
        with pytest.raises(mrf.InfeasibleError, match="no finite estimate"):
            mrf.fit_gaussian(data, nx.cycle_graph(4))


def test_gaussian_weights_deviance_and_refusals():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 2)), columns=["a", "b"])
    apart = mrf.fit_gaussian(data, "a + b", weights=np.full(30, 2))
    assert apart.deviance == pytest.approx(-60 * np.log(1 - data.a.corr(data.b) ** 2))
    assert mrf.fit_gaussian(data, "a:b").partial_correlations.a.b == pytest.approx(
        data.a.corr(data.b)
    )
    with pytest.raises(mrf.InfeasibleError, match="exact linear function"):
        mrf.fit_gaussian(data.assign(c=data.a + data.b), "a:b:c")
    for column, message in (
        (1.0, "'c' is constant"),
        ("x", "'c' must be real"),
        (np.nan, "missing in 'c'"),
    ):
        with pytest.raises(ValueError, match=message):
            mrf.fit_gaussian(data.assign(c=column), "a:c")
