"""No answer depends on what has been compiled, and a newcomer's first calls need no compiler."""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

from mrfnb.base.compiled import Kernel
from mrfnb.base.interpreted import for_the_interpreter
from mrfnb.base.streams import random_bits
from mrfnb.cli.warm_up import compiling_ahead, first_calls

FIELDS = ["probabilities", "log_z", "codes", "log_score", "r_hat", "ess", "image", "mean"]
FIELDS += ["table", "history", "deviance"]
LONG_RUNS = {f"infer, {method}" for method in ("gibbs", "swendsen_wang", "tempering", "ais")}
LONG_RUNS |= {"most_probable, branch_and_bound"}  # these are compiled however patient one is
NO_COMPILER = ["infer", "most_probable", "sample", "most_probable, anneal", "a lattice frame"]
NO_COMPILER += ["fit", "learn_structure", "predict", "ipf", "denoise", "sample, gibbs"]

# The clock only decides when to stop interpreting, so here it is given all the time it needs.
INTERPRETED = """
import pathlib, pickle, sys
from mrfnb.base import compiled
compiled.PATIENCE = 600
from test_first_calls import NO_COMPILER, answers, first_calls, LONG_RUNS
folder = pathlib.Path(sys.argv[1])
found = answers(NO_COMPILER)
on_disk = [path.name for path in folder.rglob("*.nbi")]
found |= answers(set(first_calls()) - LONG_RUNS - set(found))
(folder / "found").write_bytes(pickle.dumps((found, on_disk)))
"""


def numbers(result):
    if isinstance(result, list):
        return list(map(numbers, result))
    if isinstance(result, np.ndarray) or hasattr(result, "to_numpy"):
        return np.asarray(result).tolist()
    return {name: getattr(result, name) for name in FIELDS if hasattr(result, name)}


def answers(names):
    with warnings.catch_warnings(action="ignore"):
        return {name: numbers(call()) for name, call in first_calls().items() if name in names}


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty cache")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), "MRFNB_COMPILE": ""}
    command = [sys.executable, "-c", INTERPRETED, folder]
    subprocess.run(command, env=environment, cwd=os.path.dirname(__file__), check=True)
    return pickle.loads((folder / "found").read_bytes())


def test_common_first_calls_compile_nothing(interpreted):
    assert interpreted[1] == []


@pytest.mark.parametrize("name", sorted(set(first_calls()) - LONG_RUNS))
def test_compiling_changes_no_bit_of_an_answer(interpreted, name):
    compiled = answers([name])[name]
    assert compiled
    np.testing.assert_equal(interpreted[0][name], compiled)


def test_a_kernel_on_disk_is_not_interpreted(monkeypatch):
    random_bits.compiled(np.uint64(0), 0)
    monkeypatch.delenv("MRFNB_COMPILE")
    assert Kernel(random_bits.function, True).patience == 0
    assert Kernel(numbers, True).patience > 0


def twice_over(n):
    steps = range(n)
    return sum(steps) + sum(steps)


def test_an_interpreted_range_can_be_used_again():
    assert for_the_interpreter(twice_over)(1000) == 999_000


def test_kernels_pickle_by_name():
    assert pickle.loads(pickle.dumps(random_bits)) is random_bits


def test_compiling_ahead_fills_the_cache_and_stops_with_the_block(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("MRFNB_COMPILE")
    with compiling_ahead() as process:
        while not any(tmp_path.rglob("*.nbi")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
    assert process.returncode not in (None, 0)
