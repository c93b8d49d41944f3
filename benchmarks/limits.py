"""How closely method="auto" keeps to time_limit, on models too wide to solve exactly."""

import warnings

import networkx as nx
import numpy as np

import mrfnb as mrf
from mrfnb.base.progress import clock

rng = np.random.default_rng(0)


def glass(side):
    J = rng.normal(size=(side - 1, side)), rng.normal(size=(side, side - 1))
    return mrf.ising((side, side), J, rng.normal(0, 0.5, (side, side)))


def triples(n, zeros):
    tables = np.exp(rng.normal(size=(2 * n, 3, 3, 3))) * (rng.random((2 * n, 3, 3, 3)) > zeros)
    return mrf.MarkovNetwork(
        [mrf.Factor(rng.choice(n, 3, replace=False).tolist(), t) for t in tables]
    )


def sparse(n):
    edges = np.array(nx.random_regular_graph(4, n, seed=0).edges)
    return mrf.ising(edges, rng.normal(size=len(edges)), 0.1)


MODELS = {
    "22×22 glass": lambda: glass(22),
    "40×40 glass": lambda: glass(40),
    "200×200 glass": lambda: glass(200),
    "1000×1000 glass": lambda: glass(1000),
    "300×300, 8 labels": lambda: mrf.potts((300, 300), 8, 1.0, rng.normal(size=(300, 300, 8))),
    "200 spins, all pairs": lambda: mrf.ising(
        np.argwhere(np.tri(200, k=-1)), rng.normal(0, 0.1, 19900)
    ),
    "50,000 spins, 4 links": lambda: sparse(50_000),
    "4,000 triples, zeros": lambda: triples(2000, 0.2),
}
LIMITS = 0.5, 2, 8


def seconds(question, model, limit):
    """Like the limit itself, this leaves out compiling and loading kernels."""
    start = clock()
    question(model, time_limit=limit, seed=0, progress=False)
    return clock() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore", mrf.ConvergenceWarning)
    for model in glass(30), triples(60, 0.2), mrf.potts((20, 20), 3, h=[0, 0.1, 0]):  # compile
        for question in mrf.infer, mrf.most_probable:
            seconds(question, model, 1.5)
    print(f"Time taken over the limit, for limits of {LIMITS} s: infer, then most_probable")
    for name, build in MODELS.items():
        shares = [
            seconds(q, build(), t) / t for q in (mrf.infer, mrf.most_probable) for t in LIMITS
        ]
        print(f"{name:24}" + "".join(f"{share:6.2f}" for share in shares), flush=True)
