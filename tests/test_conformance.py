"""Every method, on random models with evidence and true zeros, against plain enumeration."""

import pickle
import warnings
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from support import cases, metric_cases

import mrfnb as mrf
from mrfnb.base.budget import Budget
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.engines import ENGINES, engines_for
from mrfnb.inference.map import ranking
from mrfnb.inference.variational.summing_out import Summation

pytestmark = pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")

MARGINALS, MODES, SAMPLERS = map(engines_for, ["marginals", "mode", "samples"])
CHAINS = [name for name, engine in SAMPLERS.items() if engine.guarantee == "R-hat"]
RELAXATIONS = ["trws", "qpbo"]  # their bounds need not close, even on a small model
QUICK = {
    "mini_bucket": {"i_bound": 2, "chains": 2},
    "ais": {"max_iter": 20, "chains": 4},
    "anneal": {"max_iter": 20},
    **{name: {"max_iter": 20} for name in CHAINS},
}


def slack(case):
    return 1e-9 * (1 + sum(np.abs(t[np.isfinite(t)]).max(initial=0) for _, t in case.factors))


def answer(question, case, method, **options):
    """The result, or None if the model is impossible or outside the method's stated scope."""
    options = (QUICK.get(method, {}) | options) if question is not mrf.sample else options
    try:
        result = question(case.model, evidence=case.evidence, method=method, seed=0, **options)
    except mrf.ImpossibleEvidenceError:
        assert not case.possible
        return None
    except ValueError as error:
        engine = next(engine for engine in ENGINES if engine.name == method)
        verdict = engine.applies(Problem(case.model, case.evidence))
        assert not verdict and verdict.reason == str(error) and engine.scope != "any model"
        return None
    assert case.possible
    return result


def check_marginals(case, result):
    lower, upper = result.log_z_bounds
    assert lower - slack(case) <= case.log_z <= upper + slack(case)
    assert result.log_z is None or lower <= result.log_z <= upper
    assert np.allclose(result.probabilities.sum(axis=1), 1) and result.probabilities.min() >= 0
    for v, state in case.evidence.items():
        assert result.marginal(v).values[state] == 1
    for v, size in enumerate(case.sizes):
        assert not result.probabilities[v, size:].any()
        assert not result.exact or np.allclose(result.marginal(v).values, case.marginal([v]))


def check_mode(case, result):
    assert abs(result.log_score - case.logs[tuple(result.codes)]) <= slack(case)
    assert result.upper_bound >= case.logs.max() - slack(case)
    assert not result.optimal or result.log_score >= case.logs.max() - slack(case)


@pytest.mark.parametrize("method", MARGINALS)
@settings(max_examples=120)
@given(case=cases() | metric_cases())
def test_marginals_are_distributions_and_bounds_hold(method, case):
    if result := answer(mrf.infer, case, method):
        check_marginals(case, result)
        assert result.exact == MARGINALS[method].guarantee.startswith("exact")


@pytest.mark.parametrize("method", [m for m, e in MARGINALS.items() if "bound" in e.guarantee])
@given(case=cases() | metric_cases())
def test_a_bound_holds_after_one_sweep(method, case):
    if result := answer(mrf.infer, case, method, max_iter=1):
        check_marginals(case, result)
        assert np.isfinite(result.log_z_bounds[MARGINALS[method].guarantee == "upper bound"])


@settings(max_examples=150)
@given(case=cases(tree=True))
def test_propagation_is_exact_on_a_tree(case):
    for method in "bp", "trw":
        if result := answer(mrf.infer, case, method):
            assert result.converged and not result.exact
            assert abs(result.log_z - case.log_z) < 100 * slack(case)
            for scope, _ in case.factors:
                assert np.allclose(result.marginal(*scope).values, case.marginal(scope), atol=1e-4)
            assert pickle.loads(pickle.dumps(result)).log_z == result.log_z


@given(case=cases())
def test_roomy_mini_buckets_are_exact(case):
    if result := answer(mrf.infer, case, "mini_bucket", i_bound=7):
        assert np.allclose(result.log_z_bounds, case.log_z, atol=slack(case))
        for v in range(len(case.sizes)):
            assert np.allclose(result.marginal(v).values, case.marginal([v]))


@pytest.mark.parametrize(
    "method, options",
    [("ais", {"max_iter": 200, "chains": 200}), ("mini_bucket", {"chains": 32})],
)
@settings(max_examples=30)
@given(case=cases(scales=(1.0, 3.0)))
def test_importance_samplers_are_right_to_within_their_error(method, options, case):
    if result := answer(mrf.infer, case, method, **options):
        assert result.converged
        assert abs(result.log_z - case.log_z) <= 4.5 * result.log_z_error + 1e-9 < 0.5
        for v in range(len(case.sizes)):
            assert np.allclose(result.marginal(v).values, case.marginal([v]), atol=0.1)


@pytest.mark.parametrize("method", SAMPLERS)
@settings(max_examples=40)
@given(case=cases(scales=(1.0,)))
def test_samples_have_the_right_joint_frequencies_or_say_so(method, case):
    if draws := answer(mrf.sample, case, method, n=12_000, burn_in=100):
        cells = np.ravel_multi_index(draws.codes.T, case.sizes)
        chances = np.exp(case.logs - case.log_z).ravel()
        assert chances[cells].all()
        assert draws.converged or (method in CHAINS[:2] and np.isinf(case.logs).any())
        error = np.bincount(cells, minlength=len(chances)) / len(cells) - chances
        assert not draws.converged or np.abs(error).max() < max(0.05, 2 / draws.ess**0.5)


@pytest.mark.parametrize("method", MODES)
@settings(max_examples=120)
@given(case=cases() | metric_cases())
def test_modes_are_scored_and_bounded_truly(method, case):
    if result := answer(mrf.most_probable, case, method):
        check_mode(case, result)
        assert result.optimal or MODES[method].guarantee == "none" or method in RELAXATIONS


@settings(max_examples=200)
@given(case=metric_cases())
def test_no_expansion_move_improves_the_result(case):
    if not case.possible:
        return
    x = mrf.most_probable(case.model, case.evidence, method="expansion").codes
    for label in range(case.sizes[0]):
        moves = case.logs[np.ix_(*([state, label] for state in x))]
        assert moves.max() <= case.logs[tuple(x)] + slack(case)
    if case.sizes[0] == 2:
        cut = mrf.most_probable(case.model, case.evidence, method="graph_cut")
        assert cut.optimal and cut.log_score == pytest.approx(case.logs.max())


@settings(max_examples=40)
@given(case=cases(scales=(1.0, 30.0)) | metric_cases())
def test_auto_with_no_memory_for_an_exact_answer(case):
    limits = {"memory_limit": 1, "time_limit": 0.05}
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = answer(mrf.infer, case, "auto", **limits)
    if result:
        check_marginals(case, result)
        assert bool(caught) != result.converged
        check_mode(case, answer(mrf.most_probable, case, "auto", **limits))


def draw_query(data, case):
    """Some variables in any order, observed ones too, and their summed log weights."""
    n = len(case.sizes)
    over = data.draw(st.permutations(range(n)))[: data.draw(st.integers(1, n))]
    logs = case.logs.transpose(over + [v for v in range(n) if v not in over])
    return over, logsumexp(logs.reshape(*logs.shape[: len(over)], -1), axis=-1)


def check_marginal_mode(case, over, sums, result):
    assert list(result.assignment) == over and result.values.tolist() == result.codes.tolist()
    true = sums[tuple(result.codes)]
    assert -np.inf < result.log_score <= true + slack(case)
    assert not result.exact_score or result.log_score >= true - slack(case)
    assert result.upper_bound >= sums.max() - slack(case)
    assert not result.optimal or true >= sums.max() - slack(case)


@pytest.mark.parametrize(
    "method", [m for m, e in MODES.items() if e.scope == "any model"] + ["exact"]
)
@settings(max_examples=60)
@given(case=cases() | metric_cases(), data=st.data())
def test_marginal_map_is_scored_and_bounded_truly(method, case, data):
    over, sums = draw_query(data, case)
    if result := answer(mrf.most_probable, case, method, over=over):
        check_marginal_mode(case, over, sums, result)
        assert result.exact_score and (result.optimal or MODES[method].guarantee == "none")


@settings(max_examples=120)
@given(case=cases() | metric_cases(), data=st.data())
def test_marginal_map_is_proved_by_search_from_the_smallest_mini_buckets(case, data):
    (over, sums), bounded = draw_query(data, case), Summation.bounded
    cramped = {"bytes": np.inf, "bounded": lambda self, _: bounded(self, Budget(work=1.0))}
    with patch.multiple(Summation, **cramped):
        result = answer(mrf.most_probable, case, "auto", over=over)
    if result:
        check_marginal_mode(case, over, sums, result)
        assert result.optimal and result.exact_score


@settings(max_examples=40)
@given(case=cases(scales=(1.0, 30.0)) | metric_cases(), data=st.data())
def test_marginal_map_with_no_memory_for_any_sum(case, data):
    over, sums = draw_query(data, case)
    if result := answer(
        mrf.most_probable, case, "auto", over=over, memory_limit=1, time_limit=0.05
    ):
        check_marginal_mode(case, over, sums, result)


def ranked(case, k, **limits):
    """The results of k_best, checked against the sorted log weights, and how many could be had."""
    scores = np.sort(case.logs[case.logs > -np.inf])[::-1]
    if not case.possible:
        with pytest.raises(mrf.ImpossibleEvidenceError):
            mrf.k_best(case.model, k, case.evidence, **limits)
        return [], 0
    found = mrf.k_best(case.model, k, case.evidence, seed=0, **limits)
    assert len({tuple(result.codes) for result in found}) == len(found) <= k
    assert (np.diff([result.log_score for result in found]) <= 0).all()
    for result, score in zip(found, scores[: len(found)], strict=True):
        assert abs(result.log_score - case.logs[tuple(result.codes)]) <= slack(case)
        assert result.upper_bound >= score - slack(case)
        assert not result.optimal or result.log_score >= score - slack(case)
    return found, min(k, len(scores))


@pytest.mark.parametrize("by_search", [False, True])
@settings(max_examples=120)
@given(case=cases(scales=(0.0, 1.0, 1.0, 400.0)) | metric_cases(), k=st.integers(1, 40))
def test_the_k_best_are_those_of_a_sorted_list(by_search, case, k):
    eliminated = mrf.TooLargeError if by_search else ranking._eliminated
    with patch.object(ranking, "_eliminated", side_effect=eliminated):
        found, wanted = ranked(case, k)
    assert len(found) == wanted and all(result.optimal for result in found)


@settings(max_examples=40)
@given(case=cases(scales=(1.0, 30.0)) | metric_cases(), k=st.integers(1, 20))
def test_the_k_best_with_no_memory_claim_only_what_is_true(case, k):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found, wanted = ranked(case, k, memory_limit=1, time_limit=0.05)
    assert len(found) == wanted or caught
