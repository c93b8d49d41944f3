"""The approximate methods on awkward small models, and "auto" on models that are too wide."""

import os
import subprocess
import sys
import tracemalloc
from math import log

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import A, chain, network

import mrfnb as mrf
from mrfnb.base.budget import Budget
from mrfnb.inference.auto.marginals import approximate_marginals
from mrfnb.inference.auto.mode import approximate_mode
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.engines import engines_for

ON_TREES = ["bp", "trw", "mini_bucket"]
quiet = pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")


def glass(side, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    J = rng.normal(0, scale, (side - 1, side)), rng.normal(0, scale, (side, side - 1))
    return mrf.ising((side, side), J, rng.normal(0, 0.5, (side, side)))


def test_propagation_on_a_triangle_gives_27_and_does_not_call_it_exact():
    answer = mrf.infer(chain(3, A, closed=True), method="bp")
    assert np.exp(answer.log_z) == pytest.approx(27) and answer.converged and not answer.exact
    assert answer.log_z_bounds == (-np.inf, np.inf) and "no proved bound" in repr(answer)
    with pytest.raises(ValueError, match="share a factor"):
        mrf.infer(chain(4, A, closed=True), method="bp").marginal(0, 2)


@pytest.mark.parametrize("method", ON_TREES)
def test_extreme_weights_on_trees(method):
    for n, scale in (100, 1), (40, 1e-10), (700, 1), (5, 1e200):
        answer = mrf.infer(chain(n, scale * A), method=method)
        assert_allclose(answer.log_z, log(2) + (n - 1) * log(3 * scale))
        assert_allclose(answer.probabilities, 0.5)
    tied = mrf.Factor(["a", "b"], np.eye(2))
    apart = [mrf.Factor.from_log(["a"], [0, -2000]), mrf.Factor.from_log(["b"], [-2000, 0]), tied]
    answer = mrf.infer(mrf.MarkovNetwork(apart), method=method)
    assert_allclose([answer.log_z, *answer.probabilities[0]], [log(2) - 2000, 0.5, 0.5], atol=1e-4)


@pytest.mark.parametrize("method", engines_for("marginals"))
def test_small_cases_in_every_engine(method):
    def marginals(model, evidence=None):
        options = {"max_iter": 100, "chains": 400} if method == "ais" else {}
        return mrf.infer(model, evidence, method=method, seed=0, **options).probabilities

    twice = [mrf.Factor(["a"], [1, 2])] * 2 + [mrf.Factor(["a", "b"], np.ones((2, 2)))]
    assert_allclose(marginals(mrf.MarkovNetwork(twice))[0], [0.2, 0.8], atol=0.02)
    assert_allclose(marginals(network(a=[0, 1], b=[np.exp(50), 1], ab=np.eye(2)))[:, 1], 1)
    assert_allclose(marginals(network(ab=[[1, 0], [0, 0]], bc=A))[2], [2 / 3, 1 / 3], atol=0.02)
    assert_allclose(marginals(network(ab=A), {"b": 1})[0], [1 / 3, 2 / 3], atol=0.02)
    assert_allclose(marginals(network(ab=A), {"a": 0, "b": 1}), np.eye(2))
    assert marginals(mrf.MarkovNetwork([])).shape == (0, 0)
    with pytest.raises(mrf.ImpossibleEvidenceError):
        marginals(network(ab=np.eye(2)), {"a": 0, "b": 1})
    with pytest.raises(mrf.ImpossibleEvidenceError):  # no factor alone rules any state out
        marginals(chain(3, 1 - np.eye(2), closed=True))


@pytest.mark.parametrize("method", engines_for("mode"))
def test_modes_with_nothing_left_to_choose(method):
    best = mrf.most_probable(network(ab=A), {"a": 0, "b": 1}, method=method)
    assert best.assignment == {"a": 0, "b": 1} and best.optimal
    assert len(mrf.most_probable(mrf.MarkovNetwork([]), method=method).codes) == 0


@pytest.mark.parametrize("method", ["swendsen_wang", "tempering"])
def test_samplers_that_cross_what_gibbs_cannot(method):
    draws = mrf.sample(network(a=[1, 3], ab=np.eye(2)), 8000, method=method, seed=0)
    assert abs(draws.codes.mean() - 0.75) < 0.03
    cold, evidence = mrf.ising((4, 4), 1.2, np.linspace(-0.3, 0.2, 16).reshape(4, 4)), {(0, 0): 1}
    for seen in None, evidence:
        draws = mrf.sample(cold, 8000, seen, method=method, seed=0)
        assert_allclose(
            draws.codes.mean(axis=0), mrf.infer(cold, seen).probabilities[:, 1], atol=0.04
        )
    draws = mrf.sample(chain(4, A, closed=True), 20_000, method=method, seed=0).codes
    assert abs(np.mean(draws[:, 0] == draws[:, 2]) - 25 / 41) < 0.02


def test_auto_moves_on_when_gibbs_does_not_mix():
    draws = mrf.sample(mrf.ising((28, 28), T=1.8, periodic=True), 1000, burn_in=100, seed=0)
    assert draws.method == "swendsen_wang" and abs(draws.values.mean()) < 0.1
    assert (
        abs(np.abs(draws.values.mean(axis=1)).mean() - (1 - np.sinh(2 / 1.8) ** -4) ** 0.125) < 0.01
    )


@pytest.mark.parametrize(
    "method, options, why",
    [
        ("bp", {"max_iter": 2}, "fixed point"),
        ("ais", {"max_iter": 2}, "equal weight"),
        ("swendsen_wang", {"max_iter": 200}, "not mixed"),
    ],
)
def test_a_method_that_has_not_converged_warns(method, options, why):
    with pytest.warns(mrf.ConvergenceWarning, match=why):
        assert not mrf.infer(glass(10, 3), method=method, seed=0, **options).converged


def tangle(n):
    rng, edges = np.random.default_rng(0), np.array(nx.random_regular_graph(4, n, seed=0).edges)
    return mrf.ising(edges, rng.normal(0, 0.5, len(edges)), rng.normal(size=n))


def test_conditioning_is_exact_in_a_fraction_of_the_memory():
    model, evidence = tangle(100), {3: 1}
    limit, whole = mrf.plan(model, evidence).bytes // 3, mrf.infer(model, evidence)
    with pytest.raises(mrf.TooLargeError):
        mrf.infer(model, evidence, method="exact", memory_limit=limit)
    small = tangle(70)
    draws = mrf.sample(small, 4000, memory_limit=mrf.plan(small).bytes // 2, seed=0)
    assert draws.exact
    assert_allclose(draws.codes.mean(axis=0), mrf.infer(small).probabilities[:, 1], atol=0.04)
    tracemalloc.start()
    parts = mrf.infer(model, evidence, memory_limit=limit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert parts.exact and peak < 1.1 * limit and parts.log_z == pytest.approx(whole.log_z)
    assert_allclose(parts.probabilities, whole.probabilities)
    assert_allclose(*(answer.marginal(*model.edges[0]).values for answer in (parts, whole)))
    best = mrf.most_probable(model, evidence, memory_limit=limit)
    assert best.optimal and np.array_equal(best.codes, mrf.most_probable(model, evidence).codes)


def random_factors(arity, states, zeros, seed):
    rng, shape = np.random.default_rng(seed), (states,) * arity
    tables = np.exp(rng.normal(size=(45, *shape))) * (rng.random((45, *shape)) > zeros)
    return mrf.MarkovNetwork([mrf.Factor(rng.permutation(30)[:arity].tolist(), t) for t in tables])


@pytest.mark.parametrize(
    "model",
    [
        glass(13, 1.5),
        mrf.ising((13, 13), T=2, h=0.002),
        mrf.potts(nx.complete_graph(10), 4, J=-0.7, h=[0, 0.1, 0.2, 0.3]),
        mrf.pairwise(
            nx.random_regular_graph(3, 50, seed=0), [0, 0.3, 0.7], np.where(np.eye(3), -np.inf, 0)
        ),
        random_factors(3, 2, 0.1, seed=1),
        random_factors(2, 5, 0.3, seed=2),
    ],
    ids=["glass", "magnet", "dense", "colouring", "triples", "zeros"],
)
def test_auto_does_well_on_many_kinds_of_model_with_little_memory(model):
    truth, best, rng = mrf.infer(model), mrf.most_probable(model), np.random.default_rng(0)
    found = approximate_marginals(Problem(model), Budget(memory=40_000, work=1e9), rng)
    assert found.log_z_bounds[0] - 1e-9 <= truth.log_z <= found.log_z_bounds[1] + 1e-9
    assert abs(found.log_z - truth.log_z) < 0.1 and found.converged and not found.exact
    assert np.abs(found.probabilities - truth.probabilities).mean() < 0.03
    mode = approximate_mode(Problem(model), Budget(memory=40_000, work=5e8), rng)
    assert mode.log_score == pytest.approx(best.log_score) and mode.upper_bound >= mode.log_score


@quiet
def test_a_lattice_too_large_to_sample_well_gets_bounds_around_onsagers_value():
    problem = Problem(mrf.ising((60, 60), T=2, periodic=True))
    answer = approximate_marginals(problem, Budget(work=5e8), np.random.default_rng(0))
    lower, upper = np.array(answer.log_z_bounds) / 60**2
    assert 1.0 < lower <= answer.log_z / 60**2 <= upper and lower < 1.025793 < upper
    # A tree holds half the edges at twice the coupling, so its bound is that of a chain at T = 1.
    assert upper == pytest.approx(log(2 * np.cosh(1)), abs=0.002)


THREADS = """
import hashlib, warnings, numpy as np, mrfnb as mrf
warnings.simplefilter("ignore")
h = np.random.default_rng(0).normal(size=(200, 200))
small = mrf.ising((9, 9), 0.5, h[:9, :9])
found = [mrf.most_probable(mrf.ising(h.shape, 1, h.round())).codes]
for method in "ais", "mini_bucket", "swendsen_wang", "tempering":
    options = {"i_bound": 3} if method == "mini_bucket" else {}
    found.append(mrf.infer(small, method=method, seed=1, max_iter=20, chains=4, **options).probabilities)
print(hashlib.sha1(b"".join(x.tobytes() for x in found)).hexdigest())
"""


def test_the_same_seed_gives_the_same_answer_on_any_number_of_threads():
    def digest(count):
        environment = os.environ | {"NUMBA_NUM_THREADS": count}
        return subprocess.check_output([sys.executable, "-c", THREADS], env=environment)

    assert digest("1") == digest("3")
