"""Each search for a graph, against planted models, enumeration and published numbers."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import gammaln, log_softmax, softmax, xlogy
from scipy.stats import chi2, chi2_contingency

import mrfnb as mrf
from mrfnb.learning.data.dataset import Dataset
from mrfnb.learning.loglinear.contrasts import contrasts
from mrfnb.learning.structure.bayesian import chain
from mrfnb.learning.structure.logistic import Regression
from mrfnb.learning.structure.logistic_kernels import predictors

METHODS = ["l1", "tests", "chow_liu", "stepwise", "bayes"]


def edge_set(graph):
    return set(map(frozenset, graph.edges))


def planted_grid(seed, shape=(5, 6), rows=6000):
    rng, (height, width) = np.random.default_rng(seed), shape
    shapes = (height - 1, width), (height, width - 1)
    model = mrf.ising(
        shape, tuple(rng.uniform(0.25, 0.5, s) * rng.choice([-1, 1], s) for s in shapes)
    )
    return model, mrf.sample(model, rows, seed=seed).to_frame()


def mixed_ring(rows, sizes=(2, 3, 4, 2, 3), seed=0, scale=0.8):
    rng, n = np.random.default_rng(seed), len(sizes)
    scopes = [[v, (v + 1) % n] for v in range(n)]
    model = mrf.MarkovNetwork(
        mrf.Factor.from_log([u, v], rng.normal(0, scale, (sizes[u], sizes[v]))) for u, v in scopes
    )
    return model, mrf.sample(model, rows, seed=seed).to_frame()


@pytest.mark.parametrize("method, seed", [*(("auto", s) for s in range(4)), ("tests", 0)])
def test_a_planted_grid_is_recovered_with_its_couplings(method, seed):
    model, frame = planted_grid(seed)
    found = mrf.learn_structure(frame, method=method)
    ours, true = edge_set(found.graph), edge_set(model.graph)
    assert 2 * len(ours & true) / (len(ours) + len(true)) >= 0.95
    for factor in (f for f in model.factors if frozenset(f.scope) in ours):
        J, edge = factor.log_values[1, 1], found.graph.edges[factor.scope]
        assert edge["weight"] == pytest.approx(J, abs=0.07) and edge["sign"] == np.sign(J)


@pytest.mark.parametrize("method", ["l1", "tests"])
@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_independent_columns_stay_apart(method, missing_share):
    rng = np.random.default_rng(0)
    columns = {
        v: rng.choice(k, 600, p=rng.dirichlet(np.ones(k))) for v, k in enumerate([2, 2, 3] * 8)
    }
    frame = pd.DataFrame(columns).mask(rng.random((600, 24)) < missing_share)
    assert len(mrf.learn_structure(frame, method=method, missing="em", seed=0).edges) <= 1


@pytest.mark.parametrize("options", [{}, {"method": "tests"}, {"select": "cv", "rule": "and"}])
def test_mixed_numbers_of_states(options):
    model, frame = mixed_ring(8000, seed=1)
    found = mrf.learn_structure(frame, seed=0, **options)
    assert edge_set(found.graph) == edge_set(model.graph)
    assert np.abs(found.model.joint().values - model.joint().values).sum() < 0.07
    for factor in model.factors:
        theta = factor.log_values - factor.log_values.mean(axis=0)
        theta = theta - theta.mean(axis=1, keepdims=True)
        weight = found.graph.edges[factor.scope]["weight"]
        assert weight == pytest.approx(np.sqrt(np.mean(theta**2)), abs=0.08)


def test_the_path_minimises_the_stated_objective():
    """The oracle has full tables, no contrasts, and a general-purpose optimiser."""
    sizes, x = np.array([3, 2, 4, 2]), mixed_ring(400, (3, 2, 4, 2))[1].to_numpy()
    cases, onehot = Dataset.from_codes(x), np.eye(8)[x[:, 1:] + [0, 2, 6]].sum(1)

    def objective(flat, penalty):
        tables = flat.reshape(9, 3)
        logs = log_softmax(tables[8] + onehot @ tables[:8], axis=1)[np.arange(400), x[:, 0]]
        lengths = [np.sqrt(np.mean(t**2) + 1e-14) for t in np.split(tables[:8], [2, 6])]
        return penalty * sum(lengths) - logs.sum(), np.array(lengths)

    regression, counts = Regression(0, cases, predictors(cases), cases.weights), []
    for penalty in 60.0, 25.0, 3.0:
        regression.solve(penalty)
        best = minimize(lambda flat, p=penalty: objective(flat, p)[0], np.zeros(27))
        blocks = np.split(regression.beta[3:], [1, 4])
        tables = [contrasts(k) @ block @ contrasts(3).T for k, block in zip(sizes[1:], blocks)]
        ours = np.array([np.sqrt(np.mean(table**2)) for table in tables])
        assert ours == pytest.approx(objective(best.x, penalty)[1], abs=3e-3)
        assert regression.loss + penalty * ours.sum() == pytest.approx(best.fun, abs=0.02)
        counts.append(np.count_nonzero(ours))
    assert counts[0] < counts[-1] == 3


def test_the_path_starts_where_fit_gets_its_first_edge():
    frame = mixed_ring(500)[1]
    path = mrf.learn_structure(frame, n_lambdas=12, lambda_ratio=0.01, refit=False).path
    top = path.index[0]
    assert np.allclose(path.index, np.geomspace(top, top / 100, 12)) and not path.iloc[0].any()
    edges = [len(mrf.fit(frame, ".^2", group_l1=s * top).model.edges) for s in (1.01, 0.99)]
    assert edges == [0, 1] and path.iloc[1].any()


def chordal_graphs(n):
    pairs = list(combinations(range(n), 2))
    for chosen in product([False, True], repeat=len(pairs)):
        graph = nx.empty_graph(n)
        graph.add_edges_from(pair for pair, kept in zip(pairs, chosen) if kept)
        if nx.is_chordal(graph):
            yield graph


def decomposed(graph, term):
    """The sum of `term` over the cliques, less its sum over the separators."""
    cliques = nx.complete_graph(map(frozenset, nx.find_cliques(graph)))
    nx.set_edge_attributes(cliques, {(a, b): len(a & b) for a, b in cliques.edges}, "weight")
    separators = [a & b for a, b in nx.maximum_spanning_tree(cliques).edges]
    return sum(map(term, cliques)) - sum(map(term, separators))


def counter(frame):
    table = np.zeros(frame.max() + 1)
    np.add.at(table, tuple(frame.to_numpy().T), 1)
    return lambda kept: np.einsum(table, range(table.ndim), sorted(kept))


@pytest.mark.parametrize(
    "sizes, count, width",
    [((2, 3, 2, 4), 61, None), ((2, 3, 2, 2, 2), 822, None), ((2,) * 5, 291, 1)],
)
def test_bayes_matches_enumeration(sizes, count, width):
    frame = mixed_ring(90, sizes, seed=1)[1]
    counts, alpha = counter(frame), 3.0

    def evidence(kept):
        n = counts(kept)
        cells = gammaln(n + alpha / n.size) - gammaln(alpha / n.size)
        return cells.sum() + gammaln(alpha) - gammaln(alpha + 90)

    graphs = [g for g in chordal_graphs(len(sizes)) if width is None or nx.is_forest(g)]
    p = softmax([decomposed(graph, evidence) for graph in graphs])
    expected = np.tensordot(p, [nx.to_numpy_array(graph) for graph in graphs], 1)
    found = mrf.learn_structure(frame, method="bayes", prior_size=alpha, max_treewidth=width)
    assert len(graphs) == count and np.allclose(found.probabilities, expected, atol=1e-10)
    assert edge_set(found.graph) == edge_set(graphs[p.argmax()])
    cases = Dataset.from_codes(frame.to_numpy())
    sampled = chain(np.random.default_rng(0), cases, alpha, width or 5, 10_000)[0]
    assert np.allclose(sampled, expected, atol=0.025)


def test_bayes_says_when_its_chains_disagree():
    frame = planted_grid(0, (4, 4), 3000)[1]
    with pytest.warns(mrf.ConvergenceWarning, match="chains disagree"):
        found = mrf.learn_structure(frame, method="bayes", max_iter=5, seed=0)
    assert not found.converged and nx.is_chordal(found.graph)


@pytest.mark.parametrize("criterion, penalty", [("aic", 1), ("bic", np.log(500) / 2)])
def test_stepwise_and_chow_liu_find_the_best_small_graph(criterion, penalty):
    frame = mixed_ring(500, (2, 3, 2, 3), seed=3, scale=1.2)[1]
    counts, graphs = counter(frame), list(chordal_graphs(4))

    def score(graph, penalty):
        return decomposed(
            graph, lambda s: xlogy(counts(s), counts(s) / 500).sum() - penalty * counts(s).size
        )

    found = mrf.learn_structure(frame, method="stepwise", criterion=criterion)
    assert edge_set(found.graph) == edge_set(max(graphs, key=lambda g: score(g, penalty)))
    tree = max(filter(nx.is_tree, graphs), key=lambda g: score(g, 0))
    assert edge_set(mrf.learn_structure(frame, method="chow_liu").graph) == edge_set(tree)


def test_stepwise_escapes_the_local_maximum_of_the_heart_data(data):
    """Enumerating all 18,154 chordal graphs gives the best BIC to this one."""
    table = pd.read_csv(data / "tables/reinis.csv")
    found, greedy = (
        mrf.learn_structure(table, weights="Freq", method="stepwise", passes=k) for k in (2, 0)
    )
    best = ["mental phys", "phys protein smoke", "protein smoke systol", "family"]
    assert {" ".join(sorted(own)) for own in nx.find_cliques(found.graph)} == set(best)
    assert edge_set(greedy.graph) != edge_set(found.graph)


@pytest.mark.parametrize("width", [0, 1, 2])
def test_the_limit_on_treewidth_is_reached_and_kept(width):
    found = mrf.learn_structure(planted_grid(0, (4, 4))[1], method="stepwise", max_treewidth=width)
    assert nx.chordal_graph_treewidth(found.graph) == width


def test_cliques_hold_a_three_way_effect():
    x = np.random.default_rng(0).integers(2, size=(2000, 2))
    both = x[:, 0] & x[:, 1] ^ (np.random.default_rng(1).random(2000) < 0.1)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "both": both})
    model = mrf.learn_structure(frame, method="stepwise").model
    for a, b in product([0, 1], repeat=2):
        chance = mrf.infer(model, {"a": a, "b": b}).marginal("both").values[1]
        assert chance == pytest.approx(0.9 if a and b else 0.1, abs=0.04)


@pytest.mark.parametrize("method", METHODS)
def test_em_recovers_what_dropping_rows_distorts(method):
    model = mrf.ising((4,), J=0.7)
    frame, rng = mrf.sample(model, 4000, seed=0).to_frame(), np.random.default_rng(0)
    hidden = (rng.random(frame.shape) < 0.5) & (frame[[0]].to_numpy() > 0) & (np.arange(4) > 0)
    em, drop = (
        mrf.learn_structure(frame.mask(hidden), method=method, missing=policy, seed=0)
        for policy in ("em", "drop")
    )
    assert edge_set(em.graph) == edge_set(model.graph) and em.n_cases == 4000 > drop.n_cases
    errors = [np.abs(r.model.joint().values - model.joint().values).sum() for r in (em, drop)]
    assert errors[0] < 0.08 and errors[1] > 0.5 and "left out" in drop.account


def test_a_bootstrap_interval_has_the_textbook_width():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [400, 100, 100, 400]})
    found = mrf.learn_structure(table, method="chow_liu", weights="n", bootstrap=150, seed=0)
    edge, error = found.edges.iloc[0], np.sqrt((1 / table.n).sum()) / 4  # J is a log odds ratio / 4
    assert edge.stability == 1 == found.stability.loc["b", "a"]
    assert [edge.low, edge.high] == pytest.approx(np.log(2) + np.array([-2, 2]) * error, abs=0.02)


def test_a_borderline_edge_is_unstable():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": [272, 228, 228, 272]})
    edge = mrf.learn_structure(table, weights="n", bootstrap=30, seed=0).edges.iloc[0]
    assert 0.3 < edge.stability < 0.8 and edge.low == 0 < edge.weight < edge.high


@pytest.mark.parametrize("method, kind", [("g2", "log-likelihood"), ("chi2", "pearson")])
def test_the_independence_test_sums_scipy_over_strata(method, kind):
    frame = mixed_ring(150, seed=2)[1]
    tables = [pd.crosstab(part[2], [part[0], part[3]]) for _, part in frame.groupby([1, 4])]
    parts = [chi2_contingency(table, correction=False, lambda_=kind) for table in tables]
    statistic, df = sum(part.statistic for part in parts), sum(part.dof for part in parts)
    found = mrf.independence_test(frame, 2, [0, 3], given=[1, 4], method=method)
    assert found.df == df < 81 and not found.reliable
    assert (found.statistic, found.p_value) == pytest.approx((statistic, chi2.sf(statistic, df)))


def test_the_independence_test_gives_published_numbers(data):
    table = pd.read_csv(data / "tables/HairEyeColor.csv")
    for method, published in ("g2", 156.6779), ("chi2", 147.944):
        found = mrf.independence_test(table, "Hair", "Eye", "Sex", weights="Freq", method=method)
        assert (found.statistic, found.df) == pytest.approx((published, 18), abs=5e-4)


@pytest.mark.parametrize(
    "name, options, low, high",
    [
        ("nltcs", {"method": "chow_liu"}, -6.759046, -6.759044),
        ("plants", {"method": "chow_liu"}, -16.52403, -16.52400),
        ("nltcs", {}, -6.05, -6.0),
        (
            "plants",
            {"method": "stepwise", "criterion": "aic", "max_treewidth": 5, "passes": 1},
            -13.8,
            -13,
        ),
    ],
)
def test_held_out_likelihood_on_public_data(data, name, options, low, high):
    train, test = (
        pd.read_csv(data / f"learning/{name}.{part}.data", header=None)
        for part in ("train", "test")
    )
    found = mrf.learn_structure(train.astype(pd.CategoricalDtype([0, 1])), **options)
    assert low < found.model.log_prob(test).mean() < high
