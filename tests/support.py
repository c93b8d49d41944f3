"""What several test files share: an oracle that uses none of the library's engines, and models."""

import math
import os
import shutil
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.special import logsumexp

import mrfnb as mrf

ROOT = Path(__file__).resolve().parents[1]
A = np.array([[2.0, 1.0], [1.0, 2.0]])


def missing(reason):
    """Skip for want of a tool or of data, except in CI, which must have them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(
        f"{names[0]} is not on PATH"
    )


def network(**tables):
    """network(ab=table) has one factor, on the variables "a" and "b"."""
    return mrf.MarkovNetwork([mrf.Factor(list(scope), table) for scope, table in tables.items()])


def chain(n, table, closed=False):
    return mrf.MarkovNetwork([mrf.Factor([i, (i + 1) % n], table) for i in range(n - 1 + closed)])


class Case:
    """A model as plain lists, with its log weights worked out one configuration at a time."""

    def __init__(self, sizes, factors, evidence):
        self.sizes, self.factors, self.evidence = sizes, factors, evidence
        self.logs = np.full(sizes, -np.inf)
        for x in product(*map(range, sizes)):
            if all(x[v] == s for v, s in evidence.items()):
                self.logs[x] = math.fsum(t[tuple(x[v] for v in scope)] for scope, t in factors)
        self.possible = self.logs.max() > -np.inf
        self.log_z = logsumexp(self.logs) if self.possible else -np.inf
        unary = [mrf.Factor([v], np.ones(k)) for v, k in enumerate(sizes)]  # fixes the order
        self.model = mrf.MarkovNetwork(unary + [mrf.Factor.from_log(s, t) for s, t in factors])

    def marginal(self, variables):
        return np.einsum(np.exp(self.logs - self.log_z), range(len(self.sizes)), variables)

    def __repr__(self):
        return f"Case({self.sizes}, {self.factors}, {self.evidence})"


@st.composite
def cases(draw, scales=(1.0, 1.0, 30.0, 400.0, 1e4), zeros=(0.0, 0.1, 0.3), tree=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sizes = rng.choice([1, 2, 2, 2, 3, 3, 4], draw(st.integers(1, 7))).tolist()
    scale, zero = draw(st.sampled_from(scales)), draw(st.sampled_from(zeros))
    factors, part = [], np.arange(len(sizes))
    for _ in range(draw(st.integers(0, 9))):
        scope = rng.permutation(len(sizes))[: rng.choice([0, 1, 2, 2, 2, 3, 4])].tolist()
        if tree and scope:  # keep one variable from each connected part, and join the parts
            scope = list({part[v]: v for v in scope}.values())
            part[np.isin(part, part[scope])] = part[scope[0]]
        shape = [sizes[v] for v in scope]
        logs = np.where(
            rng.random(shape) < zero * bool(scope), -np.inf, rng.normal(0, scale, shape)
        )
        if scope and rng.random() < 0.15:  # a table that ignores one of its variables
            logs = np.broadcast_to(logs[:1], shape)
        factors.append((scope, logs))
    evidence = {v: int(rng.integers(k)) for v, k in enumerate(sizes) if rng.random() < 0.15}
    return Case(sizes, factors, evidence)


@st.composite
def metric_cases(draw):
    """Pairwise models with metric costs, as separate factors or with one shared table."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, q, kind = int(rng.integers(2, 7)), int(rng.choice([2, 2, 3, 4])), rng.integers(4)
    ends = np.array([rng.permutation(n)[:2] for _ in range(rng.integers(1, 12))])
    gap = np.subtract.outer(range(q), range(q))
    cost = [gap != 0, np.abs(gap), np.maximum(gap, -2 * gap), np.where(gap > 0, np.inf, -gap)][kind]
    weights = rng.exponential(rng.choice([0.5, 2, 60]), len(ends))
    unary = np.where(rng.random((n, q)) < 0.05, -np.inf, rng.normal(0, 2, (n, q)))
    factors = [([v], row) for v, row in enumerate(unary)]
    factors += [(scope.tolist(), -w * cost) for scope, w in zip(ends, weights)]
    case = Case(
        [q] * n, factors, {v: int(rng.integers(q)) for v in range(n) if rng.random() < 0.15}
    )
    if rng.random() < 0.5:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "repeated edges add")  # they are meant to
            case.model = mrf.pairwise(ends, unary, -1.0 * cost, weights=weights)
    return case
