"""Belief propagation that sweeps from both ends: the same fixed point, on any number of threads."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mrfnb as mrf
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.variational import sweep_schedule

pytestmark = pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")


def banded(rng):
    """Edges between nearby numbers, which leave some nodes alone."""
    ends = rng.integers(890, size=900)[:, None] + [0, 1] * rng.integers(1, 10, (900, 1))
    return np.unique(ends, axis=0)


@pytest.mark.parametrize("q", [2, 3])
@pytest.mark.parametrize("where", [(30, 31), (301,), (12, 5, 4), "banded"])
@pytest.mark.parametrize("alike", [False, True])
def test_the_schedule_changes_no_fixed_point(monkeypatch, where, q, alike):
    rng = np.random.default_rng(0)
    edges = banded(rng) if where == "banded" else mrf.ising(where)._numbers.edges()
    J = 0.4 if alike else rng.normal(0, 0.4, len(edges))
    model = mrf.potts(edges, q, J, rng.normal(size=(edges.max() + 1, q)))
    plain = mrf.infer(model, method="bp", tol=1e-12)
    monkeypatch.setattr(sweep_schedule, "LEAST_COST", 0)
    assert sweep_schedule.middle_of(Problem(model).potts_graph.arcs, 0)[1] < edges.max()
    split = mrf.infer(model, method="bp", tol=1e-12)
    assert split.converged and split.log_z == pytest.approx(plain.log_z, abs=1e-8)
    assert_allclose(split.probabilities, plain.probabilities, atol=1e-10)


@pytest.mark.parametrize("q", [2, 4])
def test_two_sweeps_solve_a_chain(monkeypatch, q):
    monkeypatch.setattr(sweep_schedule, "LEAST_COST", 0)
    model = mrf.potts((41,), q, 4.0, np.random.default_rng(0).normal(0, 0.1, (41, q)))
    found = mrf.infer(model, method="bp", max_iter=2, damping=0)
    assert_allclose(found.probabilities, mrf.infer(model, method="exact").probabilities)


@pytest.mark.parametrize("q", [2, 4])
def test_threads_change_no_bit(monkeypatch, q):
    model = mrf.potts((250, 251), q, 1.0, np.random.default_rng(0).normal(size=(250, 251, q)))

    def beliefs(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return mrf.infer(model, method="bp", max_iter=7).probabilities

    assert_array_equal(beliefs(1), beliefs(2))
