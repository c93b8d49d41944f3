"""Both Gibbs kernels against exact answers, and the warnings when they cannot be trusted."""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_allclose, assert_array_equal
from support import A, cases, chain, network

import mrfnb as mrf
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.sampling import mcmc
from mrfnb.inference.sampling.checkerboard import lattice_of
from mrfnb.model.pairs import Grid


@settings(max_examples=80)
@given(cases(scales=(0.5, 1.0)))
def test_right_frequencies_or_a_warning(case):
    assume(case.possible)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = mrf.infer(case.model, case.evidence, method="gibbs", seed=0)
        draws = mrf.sample(case.model, 400, case.evidence, method="gibbs", seed=0)
    assert (case.logs[tuple(draws.codes.T)] > -np.inf).all()
    assert len(caught) == (not result.converged) + (not draws.converged)
    assert result.converged or (case.logs == -np.inf).any()
    for v, k in enumerate(case.sizes * result.converged):
        assert_allclose(result.probabilities[v, :k], case.marginal([v]), atol=0.04)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (4, 5), (5, 4), (4, 4), (3, 41)])
@pytest.mark.parametrize("uniform", [False, True])
def test_checkerboard_matches_exact_edge_marginals(shape, periodic, uniform):
    rng, (H, W), short = np.random.default_rng(1), shape, int(not periodic)
    J = 0.3 if uniform else (rng.normal(0, 0.4, (H - short, W)), rng.normal(0, 0.4, (H, W - short)))
    model = mrf.ising(shape, J, -0.1 if uniform else rng.normal(0, 0.5, shape), periodic=periodic)
    evidence = {} if uniform else {(0, W - 1): -1, (1, 1): 1}
    exact = mrf.infer(model, evidence)
    spins = mrf.sample(model, 60_000, evidence, method="gibbs", thin=3, seed=0).values
    assert_allclose(spins.mean(axis=0), exact.probabilities @ [-1, 1], atol=0.03)
    for u, v in model.edges:
        seen = np.mean(spins[:, model.variables.index(u)] == spins[:, model.variables.index(v)])
        assert abs(seen - np.trace(exact.marginal(u, v).values)) < 0.015


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    "shape, q", [((7,), 2), ((3, 3, 3), 2), ((5,), 4), ((4, 4), 3), ((3, 5), 3), ((3, 3, 3), 3)]
)
@pytest.mark.parametrize("uniform", [False, True])
def test_lines_cubes_and_labels_match_exact_marginals(shape, q, periodic, uniform):
    rng, edges = np.random.default_rng(1), Grid(shape, periodic).edge_shapes
    J = 0.3 if uniform else tuple(rng.normal(0, 0.7, own) for own in edges)
    h = np.arange(q) / 5 if uniform else rng.normal(size=(*shape, q))
    model = mrf.potts(shape, q, J, h, periodic=periodic)
    seen = model.variables[9:18] if len(shape) + q == 6 else [model.variables[1]] * (not uniform)
    evidence = {v: i % q for i, v in enumerate(seen)}
    assert lattice_of(Problem(model, evidence)) is not None
    exact = mrf.infer(model, evidence, method="exact")
    codes = mrf.sample(model, 40_000, evidence, method="gibbs", thin=2, seed=0).codes
    assert_allclose(np.eye(q)[codes].mean(axis=0), exact.probabilities, atol=0.015)
    for u, v in model.edges:
        same = np.mean(codes[:, model.variables.index(u)] == codes[:, model.variables.index(v)])
        assert abs(same - np.trace(exact.marginal(u, v).values)) < 0.015


@pytest.mark.parametrize("h", [-4.0, 4.0])
@pytest.mark.parametrize("shape", [(300, 300), (45, 45, 45)])
def test_chances_below_one_in_256_are_kept(shape, h):
    draws = mrf.sample(mrf.ising(shape, 0, h), 100, method="gibbs", burn_in=2, seed=0).values
    assert_allclose(np.mean(draws * h < 0), 1 / (1 + np.exp(8)), rtol=0.08)


@pytest.mark.parametrize(
    "model",
    [
        mrf.ising((1, 7), 0.5, 0.2),
        mrf.ising((7, 1), 0.5, 0.2),
        mrf.ising((1, 1), h=0.3),
        mrf.ising((2, 2, 3), 0.2, 0.1),
        mrf.potts((3, 3), 3, 0.5, [0.3, 0, -np.inf]),
        mrf.potts((3, 3), 2, 0.5, [0, -np.inf]),
        mrf.pairwise((3, 4), [0.1, 0], [[0.5, -0.4], [0.2, 0.3]]),
        mrf.pairwise((3, 4), 0.0, [[0, 0], [0, -np.inf]]),
        mrf.ising((3, 3), 0.3, np.where(np.eye(3), 1e300, -0.2)),
    ],
)
def test_unusual_lattices(model):
    estimate = mrf.infer(model, method="gibbs", seed=0)
    assert_allclose(
        estimate.probabilities, mrf.infer(model, method="exact").probabilities, atol=0.02
    )


@pytest.mark.parametrize(
    "T, energy, magnetisation", [(2.0, -1.745565, 0.911319), (3.0, -0.817310, 0)]
)
def test_onsager(T, energy, magnetisation):
    model, up = mrf.ising((128, 128), T=T, periodic=True), np.ones((128, 128), int)
    spins = mrf.sample(model, 800, thin=10, init=up, seed=0).values
    assert abs(-T * model.log_score(spins).mean() / 128**2 - energy) < 0.002
    assert abs(spins.mean() - magnetisation) < 0.004


@pytest.mark.parametrize("method", ["auto", "exact", "gibbs"])
def test_evidence_and_loops_in_every_sampler(method):
    draws = mrf.sample(network(ab=A), 30_000, {"b": 1}, method=method, seed=0).values
    assert_allclose(draws.mean(axis=0), [2 / 3, 1], atol=0.01)
    draws = mrf.sample(chain(4, A, closed=True), 30_000, method=method, seed=0).values
    assert abs(np.mean(draws[:, 0] == draws[:, 2]) - 25 / 41) < 0.01


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("table", [np.eye(2), 1 - np.eye(2)])
def test_a_chain_that_cannot_move_warns(table, count, seed):
    with pytest.warns(mrf.ConvergenceWarning) as caught:
        draws = mrf.sample(network(ab=table), 1000, method="gibbs", chains=count, seed=seed)
    assert not draws.converged and caught[0].filename == __file__


@pytest.mark.parametrize("J", [1.0, -1.0])
def test_a_cold_lattice_warns_though_all_chains_have_the_same_score(J):
    with pytest.warns(mrf.ConvergenceWarning, match="R-hat"):
        draws = mrf.sample(
            mrf.ising((16, 16), J, T=1.8, periodic=True), 2000, method="gibbs", seed=0
        )
    assert draws.r_hat > 2 and draws.ess < 20


def test_one_draw_from_a_large_warm_lattice_is_checked_and_passes():
    draws = mrf.sample(mrf.ising((300, 300), T=3.3), 1, seed=0)
    assert draws.converged and draws.method == "gibbs" and draws.codes.shape == (1, 90_000)


def test_effective_sample_size_tracks_correlation():
    free, sticky = (
        mrf.sample(mrf.ising((2,), J), 8000, method="gibbs", seed=0) for J in (0.0, 1.5)
    )
    rho = np.tanh(1.5) ** 2  # of one spin from sweep to sweep
    assert free.ess > 6500
    assert_allclose(sticky.ess, 8000 * (1 - rho) / (1 + rho), rtol=0.3)


def some_draws(seed=5):
    models = mrf.ising((33, 31), T=5, periodic=True), mrf.potts((5, 5), 3, T=3)
    return [
        mrf.sample(m, 300, method="gibbs", burn_in=100, chains=1, seed=seed).codes for m in models
    ]


def test_threads_and_call_sizes_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = some_draws()
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr(mcmc, "BLOCK_COST", 20_000)
    for a, b, other in zip(alone, some_draws(), some_draws(6)):
        assert_array_equal(a, b)
        assert (a != other).any()


@pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")
@pytest.mark.parametrize(
    "shape, q", [((h, 601), 2) for h in (128, 129, 195, 201)] + [((61, 41, 42), 2), ((129, 601), 3)]
)
@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("thin", [1, 13])
def test_one_chain_in_bands_is_the_same_chain(monkeypatch, shape, q, periodic, thin):
    def draws(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        model = mrf.potts(shape, q, 2, T=0.7 if periodic else 3, periodic=periodic)
        found = mrf.sample(model, 4, method="gibbs", chains=1, burn_in=31, thin=thin, seed=0)
        return found.codes, found.r_hat, found.ess

    np.testing.assert_equal(draws(1), draws(3))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_callers_threads_and_worker_processes():
    expected = some_draws()[0]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(some_draws, [5] * 3))
    with multiprocessing.Pool(1) as pool:
        results.append(pool.apply_async(some_draws).get(120))
    for result in results:
        assert_array_equal(result[0], expected)


def test_init_is_where_the_chains_start():
    frozen = mrf.potts((4,), 3, J=50.0, h=[-np.inf, 0, 0])
    with pytest.warns(mrf.ConvergenceWarning):
        draws = mrf.sample(frozen, 2, method="gibbs", init=[[2] * 4, [1] * 4], burn_in=5, seed=0)
    assert draws.values.tolist() == [[2] * 4, [1] * 4]
    with pytest.raises(ValueError, match="weight zero"):
        mrf.sample(frozen, 2, method="gibbs", init=[0] * 4)
    with pytest.raises(ValueError, match="2 rows for 3 chains"):
        mrf.sample(frozen, 2, method="gibbs", init=[[1] * 4] * 2, chains=3)


def test_gibbs_holds_single_marginals_only():
    result = mrf.infer(network(ab=A), method="gibbs", seed=0)
    assert result.log_z_bounds == (-np.inf, np.inf) and "estimated" in repr(result)
    with pytest.raises(ValueError, match="single variables"):
        result.marginal("a", "b")


def test_too_many_samples_are_refused():
    with pytest.raises(mrf.TooLargeError, match="samples"):
        mrf.sample(mrf.ising((1000, 1000)), 10**6)


@pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")
@pytest.mark.parametrize("method", ["gibbs", "tempering"])
def test_a_variable_that_cannot_move_is_stuck_only_if_it_has_another_state(method):
    """If a = 1, then b, c and d must all differ, and arc consistency does not see that they can't."""
    differ = np.stack([np.ones((2, 2)), 1 - np.eye(2)])
    tables = [mrf.Factor(["a", *pair], differ) for pair in ("bc", "cd", "bd")]
    draws = mrf.sample(mrf.MarkovNetwork(tables), 4000, method=method, seed=0)
    assert draws.converged and not draws.codes[:, 0].any()
    assert_allclose(draws.codes[:, 1:].mean(axis=0), 0.5, atol=0.05)
    twins = mrf.MarkovNetwork([mrf.Factor(["a", "b"], np.eye(2))])
    locked = mrf.sample(twins, 4000, method=method, chains=1, seed=0)
    assert locked.converged == (method == "tempering")


@pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")
@pytest.mark.parametrize("method", ["gibbs", "swendsen_wang"])
@pytest.mark.parametrize("seed", range(8))
def test_an_island_in_the_support_is_found_though_no_chain_starts_on_it(method, seed):
    allowed = np.ones((4, 4))
    allowed[1], allowed[:, 2], allowed[1, 2] = 0, 0, 9
    allowed[[2, 3, 0], [3, 0, 1]] = 0  # or a shift would lead there
    island = mrf.MarkovNetwork([mrf.Factor(["a", "b"], allowed)])
    assert not mrf.infer(island, method=method, chains=2, seed=seed).converged


@pytest.mark.parametrize("method", ["gibbs", "swendsen_wang"])
@pytest.mark.parametrize(
    "allowed",
    [[[1, 1], [1, 0]], 1 - np.eye(4), 1 - np.eye(6), 1 - np.eye(4, k=3) - np.eye(4, k=-3)],
)
def test_zeros_that_leave_the_support_whole_raise_no_alarm(method, allowed):
    table = np.where(allowed, 0.0, -np.inf)
    model = mrf.pairwise((12, 12), np.zeros(len(table)), table)
    assert mrf.infer(model, method=method, max_iter=3000, seed=0).converged
