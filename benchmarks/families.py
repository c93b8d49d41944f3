"""Families of models that can be built at any size, for the sweep in auto.py."""

import math

import numpy as np

import mrfnb as mrf


def random_graph(n, degree, rng):
    """About n * degree / 2 distinct edges, none a loop."""
    ends = np.sort(rng.integers(n, size=(n * degree // 2, 2)), axis=1)
    return np.stack(np.divmod(np.unique(ends[ends[:, 0] < ends[:, 1]] @ [n, 1]), n), axis=1)


def ferromagnet(n, rng):
    side = math.isqrt(n)
    return mrf.ising((side, side), 0.4, rng.normal(0, 0.3, (side, side)))


def glass(n, rng):
    side = math.isqrt(n)
    J = rng.normal(size=(side - 1, side)), rng.normal(size=(side, side - 1))
    return mrf.ising((side, side), J, rng.normal(0, 0.5, (side, side)), T=1.5)


def potts(n, rng):
    side = math.isqrt(n)
    return mrf.potts((side, side), 4, 0.9, rng.normal(size=(side, side, 4)))


def sparse(n, rng):
    edges = random_graph(n, 6, rng)
    return mrf.ising(edges, rng.normal(0, 0.4, len(edges)), rng.normal(0, 0.3, n))


def dense(n, rng):
    """The Sherrington–Kirkpatrick model, in which every pair is coupled."""
    edges = np.argwhere(np.tri(n, k=-1))
    return mrf.ising(edges, rng.normal(0, 0.9 / math.sqrt(n), len(edges)), rng.normal(0, 0.3, n))


def colouring(n, rng):
    """Neighbours in a random graph must differ, and each node prefers some of the five colours."""
    differ = np.where(np.eye(5), -np.inf, 0)
    return mrf.pairwise(random_graph(n, 4, rng), rng.normal(size=(n, 5)), differ)


SIZES = [10**k for k in range(2, 7)]
FAMILIES = dict.fromkeys([ferromagnet, glass, potts, sparse, colouring], SIZES)
FAMILIES[dense] = [100, 400, 1500]  # the last has over a million edges
