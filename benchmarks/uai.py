"""Solve the competition models in $MRFNB_DATA/uai with method="auto", against published answers.

With a small --memory-limit no exact method fits, which puts the approximate ones to the test.
"""

import argparse
import csv
import os
import sys
import warnings
from math import log
from pathlib import Path

import numpy as np

import mrfnb as mrf
from mrfnb.base.progress import clock

FOLDER = Path(os.environ["MRFNB_DATA"], "uai")


def solved(question, folder, arguments):
    """Each model's path, the model, its answer and the seconds that took, compilation apart."""
    for path in sorted((FOLDER / folder).glob(f"{arguments.only}*.uai")):
        model = mrf.read_model(path)
        evidence, start = mrf.read_evidence(f"{path}.evid", model=model), clock()
        limits = {"time_limit": arguments.time_limit, "memory_limit": arguments.memory_limit}
        result = question(model, evidence, seed=0, progress=False, **limits)
        yield path, model, result, clock() - start


def marginal_errors(path, model, result):
    """The largest error in each variable's marginal."""
    published, errors = np.loadtxt(f"{path}.MAR", skiprows=1)[1:], []
    for variable, row in zip(model.variables, result.probabilities):
        k = len(model.states[variable])
        errors.append(np.abs(published[1 : k + 1] - row[:k]).max())
        published = published[k + 1 :]
    return np.array(errors)


def partition_functions(arguments):
    rows, faults = [], []
    for path, model, result, seconds in solved(mrf.infer, "pr_mar", arguments):
        published, errors = (
            np.loadtxt(f"{path}.PR", skiprows=1),
            marginal_errors(path, model, result),
        )
        rounding = 1e-5 * max(1, abs(published))  # the answers are published to six digits
        lower, found, upper = np.insert(result.log_z_bounds, 1, result.log_z) / log(10) - published
        if lower > rounding or upper < -rounding or (result.exact and errors.max() > 1e-5):
            faults.append(path.stem)
        rows.append((abs(found) <= 0.1, result.exact, errors.mean(), errors.max(), seconds))
        trust = (
            f"{result.log_z_method}, {result.method}{'' if result.converged else ' (unsettled)'}"
        )
        print(
            f"{path.stem:19}{seconds:5.1f} s  log10 Z {found:+8.4f} in [{lower:+7.2f}, {upper:+7.2f}]  "
            f"marginals: mean {errors.mean():.0e}, worst {errors.max():.0e}  {trust}",
            flush=True,
        )
    near, exact, mean, worst, seconds = np.transpose(rows)
    print(
        f"{near.sum():.0f} of {len(rows)} within 0.1, {exact.sum():.0f} exact. Error of the marginals: "
        f"mean {mean.mean():.1e}, worst {worst.max():.1e}. "
        f"Seconds: median {np.median(seconds):.2f}, most {seconds.max():.1f}."
    )
    return faults


def best_states(arguments):
    with open(FOLDER / "map/best_known.csv", encoding="utf-8") as file:
        known = {row["model"]: row["best_known_log10"] for row in csv.DictReader(file)}
    rows, faults = [], []
    for path, _, result, seconds in solved(mrf.most_probable, "map", arguments):
        rounding = 0.6 * 10.0 ** -len(known[path.stem].partition(".")[2])
        found, upper = np.array([result.log_score, result.upper_bound]) / log(10) - float(
            known[path.stem]
        )
        faults += [path.stem] * bool(upper < -rounding)
        rows.append((found >= -rounding, result.optimal, seconds))
        trust = "optimal" if result.optimal else f"at most {upper:+.4f}"
        print(
            f"{path.stem:19}{seconds:5.1f} s  log10 {found:+8.4f}, {trust}  {result.method}",
            flush=True,
        )
    best, optimal, seconds = np.transpose(rows)
    print(
        f"{best.sum():.0f} of {len(rows)} reach the best known value, {optimal.sum():.0f} proved "
        f"optimal. Seconds: most {seconds.max():.1f}."
    )
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["pr_mar", "map"])
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument("--memory-limit", type=float)
    parser.add_argument("--only", default="", help="a pattern for the start of the models' names")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mrf.ConvergenceWarning)
    for memory in 1, 10**5, None:  # compile before timing
        for question in mrf.infer, mrf.most_probable:
            model = mrf.ising((12, 12), -0.4, 0.5, periodic=True)
            question(model, memory_limit=memory, time_limit=1, progress=False)
    faults = (partition_functions if arguments.task == "pr_mar" else best_states)(arguments)
    sys.exit(f"A bound or an exact answer contradicts the published one: {faults}" if faults else 0)


if __name__ == "__main__":
    main()
