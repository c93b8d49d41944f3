"""Where progress bars appear, and a numba that has dropped an option."""

import os
import subprocess
import sys

import pytest
from nbval.kernel import CURRENT_ENV_KERNEL_NAME, RunningKernel

SLOW_CALL = """
import mrfnb as mrf, mrfnb.base.budget
mrfnb.base.budget.BAR_DELAY = 0
mrf.plan(mrf.ising((8, 8)))
"""


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], check=True, **options)


def test_no_bar_in_a_pipe():
    assert python(SLOW_CALL, capture_output=True).stderr == b""


def test_a_bar_in_a_terminal():
    termios = pytest.importorskip("termios")
    screen, stream = os.openpty()
    termios.tcsetwinsize(stream, (24, 80))
    python(SLOW_CALL + "import sys; print('done', file=sys.stderr)", stderr=stream)
    assert b"planning" in os.read(screen, 4096)
    os.close(screen), os.close(stream)


def test_a_bar_in_jupyter(tmp_path):
    kernel, shown = RunningKernel(CURRENT_ENV_KERNEL_NAME, cwd=tmp_path), []
    try:
        kernel.kc.execute_interactive(SLOW_CALL, output_hook=shown.append, timeout=300)
    finally:
        kernel.stop()
    assert any("planning" in message["content"].get("text", "") for message in shown)


WITHOUT_THE_OPTION = """
import numba, numpy as np, pytest
from numba.core.cpu import CPUTargetOptions
for base in CPUTargetOptions.__mro__:
    if "_nrt" in vars(base):
        del base._nrt
accepted = numba.njit(_nrt=False)(lambda: 1)
with pytest.raises(KeyError, match="Unrecognized options"):
    accepted()

import mrfnb as mrf
best = mrf.most_probable(mrf.ising((3,), 1, [2, -0.5, 2]), method="graph_cut")
assert best.values.tolist() == [1, 1, 1]
"""


def test_cuts_work_on_a_numba_that_rejects_the_undocumented_option(tmp_path):
    python(WITHOUT_THE_OPTION, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
