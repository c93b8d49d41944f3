"""Exact inference against brute force, closed forms, and inputs that other libraries get wrong."""

import pickle
import tracemalloc
import warnings
from functools import partial
from math import log

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import chisquare
from support import A, cases, chain, network

import mrfnb as mrf
from mrfnb.base import budget
from mrfnb.inference.exact import kernels, variable_elimination
from mrfnb.inference.exact.bucket_tree import OPERATION_COST

METHODS = ["auto", "exact", "enumerate"]
every_method = pytest.mark.parametrize("method", METHODS)


@settings(max_examples=400)
@given(cases(), st.sampled_from(METHODS), st.randoms(use_true_random=False))
def test_agrees_with_brute_force(case, method, random):
    if not case.possible:
        for question in mrf.infer, mrf.most_probable:
            with pytest.raises(mrf.ImpossibleEvidenceError):
                question(case.model, case.evidence, method=method)
        return
    result = mrf.infer(case.model, case.evidence, method=method)
    assert result.exact and result.converged and result.log_z_bounds == (result.log_z,) * 2
    assert_allclose(result.log_z, case.log_z, rtol=1e-12, atol=1e-9)
    for v, k in enumerate(case.sizes):
        assert_allclose(result.probabilities[v, :k], case.marginal([v]), atol=1e-9)
        assert not result.probabilities[v, k:].any()
    asked = random.sample(range(len(case.sizes)), min(3, len(case.sizes)))
    for scope in [asked, *(scope for scope, _ in case.factors)]:
        assert_allclose(result.marginal(*scope).values, case.marginal(scope), atol=1e-9)
    best = mrf.most_probable(case.model, case.evidence, method=method)
    assert best.optimal and best.upper_bound == best.log_score
    assert_allclose([best.log_score, case.logs[tuple(best.codes)]], case.logs.max(), atol=1e-9)


@given(cases(), st.sampled_from(["auto", "exact"]))
def test_samples_follow_the_distribution(case, method):
    if not case.possible:
        with pytest.raises(mrf.ImpossibleEvidenceError):
            mrf.sample(case.model, 1, case.evidence, method=method)
        return
    draws = mrf.sample(case.model, 5000, case.evidence, method=method, seed=0)
    counts = np.bincount(np.ravel_multi_index(draws.codes.T, case.sizes), minlength=case.logs.size)
    expected = 5000 * np.exp(case.logs - case.log_z).ravel()
    assert draws.exact and not counts[case.logs.ravel() == -np.inf].any()
    rare = expected < 10
    pooled = [np.append(c[~rare], c[rare].sum() + 10) for c in (counts, expected)]
    assert chisquare(*pooled, sum_check=False).pvalue > 1e-5 if (~rare).any() else counts.max() < 40


@pytest.mark.parametrize("strength", [1.0, 300.0])
@pytest.mark.parametrize("q, n", [(2, 15), (3, 10), (11, 5)])
def test_cliques_of_many_blocks_in_interrupted_passes(q, n, strength, monkeypatch):
    monkeypatch.setattr(variable_elimination, "SLICE", 100 * OPERATION_COST)
    rng, edges = np.random.default_rng(q), np.array(nx.complete_graph(n).edges)
    weights = strength * rng.normal(size=len(edges))
    model = mrf.pairwise(edges, rng.normal(size=(n, q)), rng.normal(size=(q, q)), weights=weights)
    tree, table = (mrf.infer(model, method=method) for method in ("exact", "enumerate"))
    assert_allclose(tree.log_z, table.log_z)
    assert_allclose(tree.probabilities, table.probabilities, atol=1e-9)
    assert_allclose(tree.marginal(n - 1, 1).values, table.marginal(n - 1, 1).values, atol=1e-9)
    best = [mrf.most_probable(model, method=method).log_score for method in ("exact", "enumerate")]
    assert_allclose(*best)


def test_lattice_matches_its_transfer_matrix():
    rows = 1 - 2 * (np.arange(2**10)[:, None] >> np.arange(10) & 1)
    own = np.exp(0.4 * (rows[:, 1:] * rows[:, :-1]).sum(axis=1) + 0.1 * rows.sum(axis=1))
    weights, between = own, np.exp(0.4 * rows @ rows.T)
    for _ in range(29):
        weights = weights @ between * own
    assert_allclose(mrf.infer(mrf.ising((30, 10), J=0.4, h=0.1)).log_z, log(weights.sum()))


@every_method
def test_equal_factors_both_count(method):
    factors = [mrf.Factor(["a"], [1, 2])] * 2 + [mrf.Factor(["a", "b"], np.ones((2, 2)))]
    assert_allclose(
        mrf.infer(mrf.MarkovNetwork(factors), method=method).marginal("a").values, [0.2, 0.8]
    )


@every_method
@pytest.mark.parametrize(
    "model, log_z, variable, marginal",
    [
        (network(ab=[[1, 2], [3, 4]], cd=A), log(60), "a", [0.3, 0.7]),
        (network(a=[0, 1], b=[np.exp(50), 1], ab=np.eye(2)), 0, "b", [0, 1]),
        (network(ab=[[1, 0], [0, 0]], bc=A), log(3), "c", [2 / 3, 1 / 3]),
        (chain(3, A, closed=True), log(28), 0, [0.5, 0.5]),
        (chain(4, A, closed=True), log(82), 0, [0.5, 0.5]),
        (chain(4, 1e200 * A, closed=True), log(82) + 800 * log(10), 0, [0.5, 0.5]),
        (
            mrf.pairwise((2,), [[0, -2000], [-2000, 0]], [[0, -np.inf], [-np.inf, 0]]),
            log(2) - 2000,
            1,
            [0.5, 0.5],
        ),
        (mrf.datasets.misunderstanding(), log(7_201_840), "A", [0.819448, 0.180552]),
    ],
)
def test_known_answers(model, log_z, variable, marginal, method):
    result = mrf.infer(model, method=method)
    assert_allclose(result.log_z, log_z, atol=1e-9)
    assert_allclose(result.marginal(variable).values, marginal, atol=1e-6)


@pytest.mark.parametrize("n, scale", [(100, 1), (40, 1e-10), (700, 1), (20_000, 1)])
def test_long_chains(n, scale):
    model = chain(n, scale * A)
    result = mrf.infer(model)
    assert_allclose(result.log_z, log(2) + (n - 1) * log(3 * scale))
    assert_allclose(result.probabilities, 0.5)
    assert mrf.plan(model).bytes < 60 * n


def test_a_hub_with_many_neighbours():
    star = mrf.ising(np.stack([np.zeros(100_000, int), np.arange(1, 100_001)], axis=1), J=1.0)
    assert_allclose(mrf.infer(star).log_z, log(2) + 100_000 * logsumexp([1, -1]))


@every_method
def test_most_probable_is_joint_not_marginal(method):
    assert mrf.most_probable(network(ab=[[4, 0], [3, 3]]), method=method).assignment == {
        "a": 0,
        "b": 0,
    }


@pytest.mark.parametrize("method", [*METHODS, "gibbs"])
def test_impossible_evidence(method):
    with pytest.raises(mrf.ImpossibleEvidenceError):
        mrf.infer(network(ab=np.eye(2)), {"a": 0, "b": 1}, method=method)
    with pytest.raises(mrf.ImpossibleEvidenceError):  # arc consistency cannot see this one
        mrf.infer(chain(3, 1 - np.eye(2), closed=True), method=method)


@pytest.mark.parametrize("method", [*METHODS, "gibbs"])
def test_nothing_left_to_infer(method):
    assert_allclose(
        mrf.infer(network(ab=A), {"a": 0, "b": 1}, method=method).probabilities, np.eye(2)
    )
    assert mrf.infer(mrf.MarkovNetwork([]), method=method).probabilities.shape == (0, 0)


@pytest.mark.parametrize("side", [40, 500])
@pytest.mark.parametrize(
    "ask", [mrf.infer, mrf.most_probable, lambda m, **k: mrf.sample(m, 1, **k)]
)
def test_refusal_gives_the_size_and_a_way_out_without_allocating(ask, side):
    mrf.plan(mrf.ising((5, 5)))  # compile first
    tracemalloc.start()
    with pytest.raises(
        mrf.TooLargeError, match=rf"width {side}.*needs .*(TiB|PiB|bytes).*(bp|dual|gibbs)"
    ):
        ask(mrf.ising((side, side)), method="exact")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("seed", range(4))
def test_a_grid_has_the_width_of_its_side_however_it_is_numbered(seed):
    edges = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(14, 14)).edges)
    assert mrf.plan(mrf.ising(np.random.default_rng(seed).permutation(196)[edges])).width == 14


@pytest.mark.parametrize(
    "shape, periodic, width",
    [
        ((10, 100), False, 10),
        ((100, 10), False, 10),
        ((7, 50), False, 7),
        ((13, 14), False, 13),
        ((3, 4, 30), False, 12),
        ((2, 30, 5), False, 10),
        ((5, 40), True, 10),
        ((30, 6), True, 12),
    ],
)
def test_a_long_lattice_has_the_width_of_its_cross_section(shape, periodic, width):
    model = mrf.ising(shape, periodic=periodic)
    edges = np.array(nx.convert_node_labels_to_integers(model.graph).edges)
    shuffled = np.random.default_rng(0).permutation(edges.max() + 1)[edges]
    for same in model, mrf.ising(model.graph), mrf.ising(shuffled):
        assert mrf.plan(same).width == width


def test_plan_predicts_the_memory_and_is_the_threshold():
    model = mrf.ising((16, 16), J=0.2)
    plan = mrf.plan(model)
    assert plan.width == 16 and sorted(plan.order) == model.variables
    mrf.infer(model)
    tracemalloc.start()
    assert mrf.infer(model, memory_limit=plan.bytes).exact
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert plan.bytes <= peak < 1.1 * plan.bytes


@pytest.mark.parametrize("scale", [1, 300])
def test_recomputing_messages_gives_the_same_answers_in_less_memory(scale):
    h = np.random.default_rng(0).normal(0, scale, (60, 13))
    model = mrf.ising(h.shape, -0.5 * scale, h)
    tight = {"method": "exact", "memory_limit": mrf.plan(model).bytes // 2}
    whole = mrf.infer(model)
    tracemalloc.start()
    parts = mrf.infer(model, **tight)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tight["memory_limit"] and parts.log_z == whole.log_z
    assert np.array_equal(parts.probabilities, whole.probabilities)
    assert_allclose(*(answer.marginal((3, 3), (3, 4)).values for answer in (parts, whole)))
    for ask in partial(mrf.sample, n=3, seed=0), mrf.most_probable:
        assert np.array_equal(ask(model, **tight).codes, ask(model, method="exact").codes)
    with pytest.raises(mrf.TooLargeError):
        mrf.infer(model, method="exact", memory_limit=tight["memory_limit"] // 10)


def test_evidence_and_zero_couplings_cut_a_wide_grid_apart():
    walls = {(r, c): 1 for r in range(70) for c in range(70) if r % 7 == 0}
    assert mrf.infer(mrf.ising((70, 70)), walls, method="exact").marginal((7, 3)).values[1] == 1
    columns = mrf.ising((100, 100), J=(0.5, 0.0))
    assert_allclose(
        mrf.infer(columns, method="exact").log_z, 100 * (log(2) + 99 * log(2 * np.cosh(0.5)))
    )


def test_joint_marginal_when_the_wider_tree_does_not_fit():
    model = mrf.ising((3, 5), J=0.4, h=np.linspace(-1, 1, 15).reshape(3, 5))
    corners = [(0, 0), (2, 4), (0, 4), (2, 0)]
    tight = mrf.infer(model, method="exact", memory_limit=mrf.plan(model).bytes)
    assert_allclose(tight.marginal(*corners).values, model.joint().marginal(*corners).values)


def test_time_limit_too_short_for_exact():
    model = mrf.ising((21, 21), J=0.1)
    with pytest.raises(mrf.TooLargeError, match="time_limit"):
        mrf.infer(model, method="exact", time_limit=0.01)
    with warnings.catch_warnings(action="ignore", category=mrf.ConvergenceWarning):
        assert not mrf.infer(model, time_limit=0.3, seed=0).exact


@every_method
def test_results_survive_pickling_and_cannot_be_changed(method):
    result = pickle.loads(pickle.dumps(fresh := mrf.infer(chain(4, A, closed=True), method=method)))
    assert_allclose(np.trace(result.marginal(0, 2).values), 25 / 41)
    with pytest.raises(ValueError, match="read-only"):
        fresh.probabilities[0, 0] = 1
    with pytest.raises(AttributeError):
        fresh.log_z = 0


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"evidence": {"z": 0}}, "unknown variable 'z'"),
        ({"evidence": {"a": "yes"}}, "'a' has no state 'yes'"),
        ({"evidence": ["a"]}, "evidence must map"),
        ({"method": "magic"}, "'magic'; valid: 'auto', 'exact', 'enumerate', 'bp'"),
        ({"method": "bp", "damping": 1}, "damping"),
        ({"method": "trw", "tol": "0"}, "tol"),
        ({"method": "gibbs", "sweeps": 3}, "'sweeps'; valid: 'max_iter', 'chains'"),
        ({"time_limit": -1}, "time_limit"),
        ({"memory_limit": "4G"}, "memory_limit"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mrf.infer(network(ab=A), **arguments)


@pytest.mark.parametrize(
    "first, later, finishes",
    [(3.0, 0.01, True), (1.0, 1.0, False), (12.0, 0.01, False)],
    ids=["one slow slice", "all slices slow", "no time for another like it"],
)
def test_a_pass_gives_up_early_only_if_it_is_slow_throughout(monkeypatch, first, later, finishes):
    """On a pretend clock, which moves only when the pass back has done a slice of its work."""
    spent, downward = [], kernels.downward

    def slice_of_work(*arguments):
        spent.append(later if spent else first)
        return downward(*arguments)

    monkeypatch.setattr(budget, "clock", lambda: sum(spent))
    monkeypatch.setattr(kernels, "downward", slice_of_work)
    monkeypatch.setattr(variable_elimination, "SLICE", 5e3 * OPERATION_COST)
    model, limits = mrf.ising((10, 10), 0.3), {"time_limit": 20, "progress": False}
    if finishes:
        assert np.allclose(mrf.infer(model, method="exact", **limits).probabilities, 0.5)
        assert first * len(spent) > 20
    else:
        with pytest.raises(mrf.TooLargeError, match="time_limit"):
            mrf.infer(model, method="exact", **limits)
        assert sum(spent) <= max(first, 3)
