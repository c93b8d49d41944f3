"""Penalised fits, against their optimality conditions, a general optimiser, and MCMC."""

import numpy as np
import pandas as pd
import pytest
from loglinear import cells, couplings, effect_coding, indicators, joint, random_counts, spin_glass
from scipy.special import logsumexp, softmax

import mrfnb as mrf

SHAPE = (3, 2, 4, 2)
CLIQUES = [(0, 1), (0, 2), (1, 3), (1, 2, 3), (0, 1, 3)]
FORMULA = "a + b + c + d + a:b + a:c + b:d + b:c:d + a:b:d"


@pytest.mark.parametrize(
    "penalty",
    [
        {"l1": 0.05},
        {"l1": 4},
        {"l1": 40},
        {"l2": 3},
        {"group_l1": 0.2},
        {"group_l1": 25},
        {"l1": 5, "l2": 2},
        {"l1": 3, "l2": 1, "group_l1": 8},
    ],
    ids=str,
)
def test_tables_meet_their_optimality_conditions(penalty):
    counts = random_counts(1, SHAPE)
    result = mrf.fit(cells(counts), FORMULA, weights="n", **penalty)
    l1, l2, group = (penalty.get(name, 0) for name in ("l1", "l2", "group_l1"))
    surplus = counts.ravel() - 400 * joint(result).ravel()
    for v in range(4):
        assert surplus @ indicators(SHAPE, [v]) == pytest.approx(0, abs=1e-4)
    tables = {"".join(f.scope): f.log_values.ravel() for f in result.model.factors}
    for clique in CLIQUES:
        slope = (gradient := surplus @ indicators(SHAPE, clique)) * len(gradient)
        theta = tables.get("".join("abcd"[v] for v in clique), 0 * slope)
        if not theta.any():
            assert np.sqrt(np.mean((slope - slope.clip(-l1, l1)) ** 2)) <= group + 1e-3
            continue
        rest = slope - 2 * l2 * theta - group * theta / np.sqrt(np.mean(theta**2))
        assert rest[theta != 0] == pytest.approx(l1 * np.sign(theta[theta != 0]), abs=1e-3)
        assert (np.abs(rest[theta == 0]) <= l1 + 1e-3).all()
    assert result.p_value is result.aic is result.df is None


@pytest.mark.parametrize("name", ["l1", "l2", "group_l1"])
def test_renaming_labels_changes_nothing(name):
    table = cells(random_counts(2, (3, 2, 4)))
    renamed = table.assign(a=table.a.map({0: "z", 1: "x", 2: "y"}), b=1 - table.b)
    first, second = (mrf.fit(x, ".^2", weights="n", **{name: 9}) for x in (table, renamed))
    assert first.model.log_prob(table) == pytest.approx(second.model.log_prob(renamed), abs=1e-5)


@pytest.mark.parametrize("name", ["l1", "group_l1"])
def test_a_binary_pair_costs_its_coupling(name):
    table = cells([[40, 10], [10, 40]])
    for strength in 10, 59, 61:
        result = mrf.fit(table, "a:b", weights="n", **{name: strength})
        J = np.arctanh(max(0, 0.6 - strength / 100))
        assert result.parameters["a[1]:b[1]"] == pytest.approx(J, rel=1e-5, abs=0)
        assert len(result.model.edges) == (J > 0)


def test_feature_weights_meet_their_optimality_conditions():
    X, counts = np.random.default_rng(0).normal(size=(12, 6)), random_counts(0, (12,))
    features = [mrf.Feature(["a"], column.__getitem__) for column in X.T]
    theta = mrf.fit(
        cells(counts), features=features, weights="n", l1=40, l2=5
    ).parameters.to_numpy()
    slope = (counts - 400 * softmax(X @ theta)) @ X - 2 * 5 * theta
    assert 0 < np.count_nonzero(theta) < 6 and np.abs(slope[theta == 0]).max() < 40
    assert slope[theta != 0] == pytest.approx(40 * np.sign(theta[theta != 0]), abs=1e-4)


def test_cross_validation_finds_a_penalty_that_predicts_well():
    model, rows = spin_glass((2, 4), 20_200, seed=1)
    train, test = rows[:200], rows[200:]
    chosen = mrf.fit(train, ".^2", l1="cv", seed=0)
    scores = {
        x: mrf.fit(train, ".^2", l1=x).model.log_prob(test).mean() for x in (0.5, chosen.l1, 60)
    }
    assert max(scores, key=scores.get) == chosen.l1 == chosen.validation.score.idxmax()
    assert chosen.path.loc[chosen.l1].to_numpy() == pytest.approx(
        mrf.fit(train, ".^2", l1=chosen.l1).parameters.to_numpy(), abs=1e-6
    )
    pairs = chosen.path.filter(like="]:")
    assert not pairs.iloc[0].any() and pairs.iloc[1].any()
    assert chosen.plot().get_xlabel() == "strength of l1"


@pytest.mark.parametrize("seed", range(3))
def test_sampling_keeps_exact_zeros(seed):
    """The same six edges are kept from l1=148 to 220, so at 180 none is within noise of zero."""
    model, rows = spin_glass((2, 3), 1000)
    exact, sampled = (
        mrf.fit(rows, ".^2", l1=180, method=m, max_iter=1000, seed=seed)
        for m in ("gradient", "stochastic")
    )
    assert couplings(sampled.model) == pytest.approx(couplings(exact.model), abs=0.02)
    assert 0 < len(exact.model.edges) < 15


def test_the_laplace_posterior_agrees_with_mcmc():
    """The chains run on the full tables, with the prior exactly as `fit` documents it."""
    shape, l2, rng = (2, 3, 2), 6.0, np.random.default_rng(0)
    counts = random_counts(4, shape, 300, 0.5)
    result = mrf.fit(cells(counts), "a:b + b:c + a:b:c", weights="n", l2=l2)
    singles = effect_coding(shape, [[0], [1], [2]]).to_numpy()
    tables = [indicators(shape, clique) for clique in [(0, 1), (1, 2), (0, 1, 2)]]
    X = np.hstack([singles, *tables])
    prior = np.concatenate([np.zeros(4), *(np.full(t.shape[1], l2 / t.shape[1]) for t in tables)])

    def log_posterior(theta):
        scores = theta @ X.T
        return scores @ counts.ravel() - 300 * logsumexp(scores, axis=-1) - theta**2 @ prior

    spread = np.linalg.cholesky(
        np.linalg.inv(25 * (X - X.mean(0)).T @ (X - X.mean(0)) + 2 * np.diag(prior))
    )
    x = np.zeros((2000, X.shape[1]))
    here = log_posterior(x)
    for _ in range(300):
        proposal = x + 0.4 * rng.normal(size=x.shape) @ spread.T
        take = np.log(rng.random(len(x))) < (there := log_posterior(proposal)) - here
        x[take], here[take] = proposal[take], there[take]
    coding = effect_coding(shape, [(0, 1, 2)])
    draws = pd.DataFrame(x @ X.T @ np.linalg.pinv(coding).T, columns=coding.columns)
    errors = result.standard_errors[coding.columns]
    assert (draws.std() / errors).to_numpy() == pytest.approx(1, abs=0.07)
    assert ((draws.mean() - result.parameters[coding.columns]).abs() < 0.25 * errors).all()


def test_all_pairs_on_nltcs(data):
    train, test = (mrf.read_table(data / f"learning/nltcs.{x}.data") for x in ("train", "test"))
    result = mrf.fit(train, ".^2", l2=1, tol=1e-5)
    assert result.model.log_prob(test).mean() == pytest.approx(-6.028, abs=5e-4)
