"""Converged answers lie within their errors. benchmarks/calibration.py measures that in full."""

import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import norm
from support import ROOT

import mrfnb as mrf
from mrfnb.base.budget import Budget
from mrfnb.inference.api import warn_if_unsettled
from mrfnb.inference.auto.marginals import Estimates, _combined
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.sampling.importance import ImportanceSampler

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/calibration.py"))
FAMILIES, named, trials = (BENCHMARK[name] for name in ["FAMILIES", "named", "trials"])


def test_thirteen_effective_runs_on_a_hard_glass_have_not_converged():
    rng, cells = np.random.default_rng(1), np.arange(100).reshape(10, 10)
    ends = (cells[:-1], cells[1:]), (cells[:, :-1], cells[:, 1:])
    edges = np.vstack([np.stack(pair, axis=-1).reshape(-1, 2) for pair in ends])
    model = mrf.ising(edges, 2.5 * rng.normal(size=180), rng.normal(0, 0.3, 100))
    assert mrf.infer(model).log_z == pytest.approx(281.3721, abs=1e-4)
    with pytest.warns(mrf.ConvergenceWarning, match="equal weight, and 20 are needed"):
        found = mrf.infer(model, method="ais", max_iter=500, seed=0)
    assert not found.converged and abs(found.log_z - 281.3721) < 2 * found.log_z_error


@pytest.mark.parametrize(
    "method, lengths, families, seeds",
    [
        ("ais", (30, 300), ["dense", "Potts"], 30),
        ("gibbs", (200, 1000), ["dense"], 120),
    ],
)
def test_converged_answers_lie_within_two_errors(method, lengths, families, seeds):
    rows = trials({method: (partial(named, method), *lengths)}, families, range(100, 100 + seeds))
    vouched = rows[rows["converged"]]
    assert (vouched.groupby(["quantity", "family"])["within"].mean() >= 0.9).all()
    assert len(vouched) and vouched["worst"].max() < 5


@pytest.mark.parametrize("family", ["glass 0.5", "warm magnet"])
@pytest.mark.parametrize("method", ["ais", "mini_bucket", "gibbs", "swendsen_wang", "tempering"])
def test_easy_models_converge_with_default_options(method, family):
    model = FAMILIES[family](np.random.default_rng(0))
    memory = 8000 if method == "mini_bucket" else None  # or it would be exact
    assert mrf.infer(model, method=method, memory_limit=memory, seed=0).converged


def sampler_of(log_weights):
    problem, logs = Problem(mrf.ising((1,))), list(log_weights)
    sampler = ImportanceSampler(problem, "ais", lambda key: (logs.pop(), np.full(2, 0.5)), 1)
    sampler.extend(Budget(), np.random.default_rng(0), len(logs))
    return sampler


QUANTILES = np.linspace(0, 1, 1002)[1:-1]


def test_a_heavy_tail_has_not_converged_though_many_runs_count():
    found = sampler_of(-0.75 * np.log(QUANTILES)).answer(np.random.default_rng(0))
    assert found.ess > 50 and not found.converged and found.log_z_error > 0.5
    with pytest.warns(mrf.ConvergenceWarning, match="heavy tail"):
        warn_if_unsettled(found, chosen=False)


def test_runs_that_met_a_zero_do_not_make_the_tail_heavy():
    sampler = sampler_of([0.0] * 30 + [-np.inf] * 270)
    assert sampler.converged and sampler.log_z == pytest.approx(np.log(0.1))


@pytest.mark.parametrize("spread, converged", [(0.3, True), (2.0, False)])
def test_mixed_chains_do_not_vouch_for_another_samplers_log_z(spread, converged):
    model, rng = mrf.ising((1,)), np.random.default_rng(0)
    found = Estimates(Problem(model), rng)
    found.bethe = mrf.infer(model, method="bp")
    found.sampler = sampler_of(spread * norm.ppf(QUANTILES))
    chains = replace(mrf.infer(model, method="gibbs", seed=0), _noise=0.0)
    found.sampled = [chains, found.sampler.answer(rng)]
    answer = _combined(found)
    assert answer.log_z_method == "ais" and answer.converged == converged
    if not converged:
        assert answer.log_z_error > 0.9 * spread
        with pytest.warns(mrf.ConvergenceWarning, match="ais's log Z has not converged"):
            warn_if_unsettled(answer, chosen=True)
