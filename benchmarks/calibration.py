"""How often each sampler says "converged", and how often its stated error then holds.

`python benchmarks/calibration.py` takes about five minutes of one core, and writes
nbs/manual/calibration.csv. Every trial draws a new model, and solves it exactly.
"""

import warnings
from functools import partial
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from tqdm import tqdm

import mrfnb as mrf
from mrfnb.base.budget import Budget
from mrfnb.inference.auto.marginals import approximate_marginals
from mrfnb.inference.auto.samples import approximate_samples
from mrfnb.inference.core.problem import Problem
from mrfnb.inference.core.request import SampleRequest
from mrfnb.inference.core.results import Samples
from mrfnb.inference.sampling.smc import mini_bucket

TABLE = Path(__file__).parents[1] / "nbs/manual/calibration.csv"
SEEDS = range(16)  # the rules were tuned on seed 1000 and upwards; keep these for measuring
SIDE = 8
CRITICAL = 2 / np.log(1 + np.sqrt(2))


def glass(spread, rng):
    J = rng.normal(0, spread, (SIDE - 1, SIDE)), rng.normal(0, spread, (SIDE, SIDE - 1))
    return mrf.ising((SIDE, SIDE), J, rng.normal(0, 0.3, (SIDE, SIDE)))


def magnet(T, rng):
    return mrf.ising((SIDE, SIDE), h=rng.normal(0, 0.1, (SIDE, SIDE)), T=T)


def potts(rng, q=4, side=6):
    """A fifth below the critical temperature."""
    return mrf.potts(
        (side, side), q, 1.25 * np.log(1 + q**0.5), rng.normal(0, 0.1, (side, side, q))
    )


def dense(rng, n=18):
    """The Sherrington-Kirkpatrick glass at a third of its critical temperature."""
    edges = np.transpose(np.triu_indices(n, 1))
    return mrf.ising(edges, rng.normal(0, 3 / n**0.5, len(edges)), rng.normal(0, 0.3, n))


def colouring(rng, n=40):
    """Three colours on a cubic graph, where neighbours must differ."""
    graph = nx.random_regular_graph(3, n, seed=rng)
    return mrf.pairwise(graph, rng.normal(0, 1, (n, 3)), np.where(np.eye(3), -np.inf, 0))


FAMILIES = {
    "glass 0.5": partial(glass, 0.5),
    "glass 1.5": partial(glass, 1.5),
    "glass 2": partial(glass, 2),
    "glass 2.5": partial(glass, 2.5),
    "warm magnet": partial(magnet, 1.5 * CRITICAL),
    "critical magnet": partial(magnet, CRITICAL),
    "cold magnet": partial(magnet, CRITICAL / 1.5),
    "Potts": potts,
    "dense": dense,
    "colouring": colouring,
}


def named(method, model, sweeps, rng):
    return mrf.infer(model, method=method, max_iter=sweeps, seed=rng, progress=False)


# These three go below the public functions, which would answer such small models exactly.
# Their budgets are amounts of work, so that the table does not depend on the machine.
def small_buckets(model, work, rng):
    return mini_bucket(Problem(model), Budget(work=work, progress=False), rng, i_bound=3)


def auto(model, work, rng):
    return approximate_marginals(Problem(model), Budget(8000, work=work, progress=False), rng)


def draws(model, n, rng):
    request = SampleRequest(n, burn_in=n // 10)
    return approximate_samples(Problem(model), Budget(progress=False), rng, request)


SAMPLERS = {  # each with a short and a long run
    "ais": (partial(named, "ais"), 100, 1000),
    "mini_bucket": (small_buckets, 2e7, 2e8),
    "gibbs": (partial(named, "gibbs"), 200, 4000),
    "swendsen_wang": (partial(named, "swendsen_wang"), 200, 1500),
    "tempering": (partial(named, "tempering"), 100, 600),
    "sample": (draws, 400, 2000),
    "auto": (auto, 3e7, 2e8),
}


def misses(found, truth):
    """The distances from the truth in stated errors, for each quantity that has one."""
    if isinstance(found, Samples):
        p = np.eye(truth.probabilities.shape[1])[found.codes].mean(axis=0)
    else:
        p = found.probabilities
        if found.log_z_error is not None:
            yield "log Z", np.array([abs(found.log_z - truth.log_z) / (found.log_z_error + 1e-9)])
    ess = max(found.ess or 0, 2)
    seen = p.clip(1 / ess, 1 - 1 / ess)  # a state that was never drawn has an error too
    yield "marginals", np.abs(p - truth.probabilities) / np.sqrt(seen * (1 - seen) / ess)


def trials(samplers, families, seeds):
    """A row for each answer and quantity. `within` is the share that lies within two errors."""
    rows = []
    for family, seed in tqdm(list(product(families, seeds)), disable=None):
        model = FAMILIES[family](np.random.default_rng([seed, *family.encode()]))
        truth = mrf.infer(model, progress=False)
        for sampler, (run, *lengths) in samplers.items():
            for name, length in zip(["short", "long"], lengths):
                with warnings.catch_warnings(action="ignore", category=mrf.ConvergenceWarning):
                    found = run(model, length, np.random.default_rng([seed, int(length)]))
                for quantity, miss in misses(found, truth):
                    scores = found.converged, np.mean(miss <= 2), miss.max()
                    rows.append((sampler, quantity, family, name, *scores))
    columns = "sampler quantity family run converged within worst"
    return pd.DataFrame(rows, columns=columns.split())


def summary(rows, by):
    """The numbers of answers and of converged ones, and how the converged ones fared."""
    vouched = rows.assign(**rows[["within", "worst"]].where(rows["converged"], axis=0))
    return vouched.groupby(by, sort=False).agg(
        answers=("converged", "size"),
        converged=("converged", "sum"),
        within=("within", "mean"),
        worst=("worst", "max"),
    )


if __name__ == "__main__":
    rows = trials(SAMPLERS, FAMILIES, SEEDS)
    summary(rows, ["sampler", "quantity", "family", "run"]).round(4).to_csv(TABLE)
    print(summary(rows, ["sampler", "quantity", "family"]).round(2).to_string())
