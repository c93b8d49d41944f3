"""No bit of an answer depends on where the allocator puts the arrays."""

import ast

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import mrfnb as mrf
from mrfnb.estimators import ChainCRF
from mrfnb.learning.loglinear import dense_pairs, pair_design

pytestmark = pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")


def table(q):
    steps = np.random.default_rng(0).binomial(q - 1, 0.2, (40 * q, 4))
    return pd.DataFrame((steps.cumsum(axis=1) + np.arange(40 * q)[:, None]) % q)


def beliefs(q):
    model = mrf.potts((250, 251), q, 1.0, np.random.default_rng(0).normal(size=(250, 251, q)))
    return mrf.infer(model, method="bp", max_iter=3).probabilities


def pseudolikelihood(q):
    return mrf.fit(table(q), ".^2", method="pseudolikelihood", l2=5, max_iter=5, seed=0).parameters


def transitions(q):
    rows = table(q).to_numpy().astype(str)
    words = [[{"word": word} for word in row[::-1]] for row in rows]
    return ChainCRF(max_iter=5).fit(words, rows.tolist()).transitions_[None]


@pytest.mark.parametrize("q", [5, 8, 12])
@pytest.mark.parametrize("answer", [beliefs, pseudolikelihood, transitions])
def test_a_shuffled_heap_changes_no_bit(monkeypatch, answer, q):
    monkeypatch.setattr(dense_pairs, "LEAST_LOOKUPS", 0)
    monkeypatch.setattr(pair_design, "MANY_CELLS", 0)
    rng, held, answers = np.random.default_rng(0), [], set()
    for _ in range(20):
        held += [np.empty(size) for size in rng.integers(1, 60, 3000)]  # these fill the gaps
        answers.add(np.asarray(answer(q)).tobytes())
    assert len(answers) == 1


def stores_and_sums(loop):
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    return (
        not any(isinstance(node, ast.For) for node in inside)
        and any(isinstance(n, ast.Subscript) and isinstance(n.ctx, ast.Store) for n in inside)
        and any(
            isinstance(getattr(n, "op", None), ast.Add | ast.Sub) and isinstance(n.target, ast.Name)
            for n in inside
            if isinstance(n, ast.AugAssign)
        )
    )


def test_no_loop_of_a_vector_kernel_both_stores_and_sums():
    """Only some processors show the fault, so the source is checked too."""
    loops = [
        (function.name, loop)
        for path in (ROOT / "mrfnb").rglob("*.py")
        for function in ast.parse(path.read_bytes()).body
        if "vector_kernel" in map(ast.unparse, getattr(function, "decorator_list", []))
        for loop in ast.walk(function)
        if isinstance(loop, ast.For)
    ]
    assert loops and [name for name, loop in loops if stores_and_sums(loop)] == []
