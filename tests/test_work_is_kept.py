"""A refusal comes before the work, or waits until it is asked for, or leaves the main result.

Limits are lowered here, so that small models meet them.
"""

import pickle
import sys
import tracemalloc
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mrfnb as mrf
from mrfnb.base.memory import require_memory
from mrfnb.cli import main
from mrfnb.learning.loglinear import api, contrasts, design, memory
from mrfnb.learning.structure import ci_tests, logistic

FAMILY = pd.DataFrame(np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY-"), (120, 12)))
CELLS = 66 * 21**2 + 12 * 21
CHAIN = mrf.sample(mrf.ising((4,), J=0.8), 1000, seed=0).to_frame().set_axis(list("abcd"), axis=1)
family_fit = partial(mrf.fit, FAMILY, ".^2", method="pseudolikelihood", progress=False)


def never(*_, **__):
    pytest.fail("the work was started")


@pytest.fixture
def unlistable(monkeypatch):
    monkeypatch.setattr(contrasts, "require_memory", partial(require_memory, limit=2**20))


@pytest.fixture
def room(monkeypatch):
    return lambda n: monkeypatch.setattr(memory, "DEFAULT_MEMORY", memory.PROGRAM_BYTES + n)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    FAMILY.add_prefix("p").to_csv("family.csv", index=False)
    CHAIN.to_csv("chain.csv", index=False)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_a_fit_too_large_to_list_is_returned(unlistable, tmp_path):
    result = family_fit(l2=400, tol=1e-6)
    assert result.converged and "120 cases" in repr(result) and "400" in result._repr_html_()
    assert "No parameters are shown: listing every effect" in result.summary()
    with pytest.raises(mrf.TooLargeError, match="model's own tables"):
        _ = result.parameters
    mrf.write_model(pickle.loads(pickle.dumps(result)).model, tmp_path / "m.npz")
    pair, own = (
        m.factors[-1].log_values for m in (mrf.read_model(tmp_path / "m.npz"), result.model)
    )
    assert np.array_equal(pair, own) and np.ptp(pair) > 0.1


@pytest.mark.filterwarnings("ignore::mrfnb.ConvergenceWarning")
@pytest.mark.parametrize(
    "penalty, per_cell", [({"l2": 400}, 700), ({"l1": 3}, 700), ({"l2": [400, 40]}, 1300)]
)
def test_the_memory_limit_holds(room, monkeypatch, penalty, per_cell):
    monkeypatch.setattr(design, "BLOCK_ENTRIES", 2**14)
    family_fit(l2=1, max_iter=1)  # compiling is not part of it
    room(per_cell * CELLS)
    tracemalloc.start()
    family_fit(**penalty, max_iter=20, tol=1e-14)
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert per_cell / 3 < peak / CELLS < per_cell


def test_a_short_history_finds_the_same_optimum(room):
    roomy = family_fit(l2=400, tol=1e-6)
    room(700 * CELLS)
    tight = family_fit(l2=400, tol=1e-6)
    assert tight.history[-1] == pytest.approx(roomy.history[-1], abs=1e-4)
    assert not np.array_equal(tight.history, roomy.history)


@pytest.mark.parametrize(
    "options", [{"l2": 1}, {"l1": "cv"}, {"method": "stochastic", "pseudocount": 1}]
)
def test_a_fit_past_the_limit_is_refused_first(room, monkeypatch, options):
    monkeypatch.setattr(design.Design, "__init__", never)
    room(300 * CELLS)
    with pytest.raises(mrf.TooLargeError, match=r"fitting [\d,]+ cells .* fewer cliques"):
        family_fit(**options)


def test_other_refusals_of_a_fit_come_first(monkeypatch):
    monkeypatch.setattr(design.Design, "__init__", never)
    wide = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 15)))
    with pytest.raises(mrf.TooLargeError):  # overlapping tables need their effects
        mrf.fit(wide, [list(range(14)), list(range(1, 15))], l1=1)
    with pytest.raises(ValueError, match="too few for 5 folds"):
        mrf.fit(wide.head(4), "0:1", l1="cv")


def test_a_refit_past_the_limit_keeps_the_graph(room):
    expected = mrf.learn_structure(CHAIN).edges
    room(0)
    with pytest.warns(mrf.ConvergenceWarning, match="final fit was left out"):
        found = mrf.learn_structure(CHAIN)
    assert sorted(found.graph.edges) == [("a", "b"), ("b", "c"), ("c", "d")]
    assert np.allclose(found.edges.weight, expected.weight, atol=0.05) and not found.converged


def test_a_regression_past_the_limit_keeps_the_others(monkeypatch):
    monkeypatch.setattr(logistic, "MOST_COEFFICIENTS", 40)
    data = CHAIN.assign(e=np.arange(1000) % 12, f=np.arange(1000) % 12)
    with pytest.warns(mrf.ConvergenceWarning, match="regressions stopped early"):
        found = mrf.learn_structure(data)
    assert found.graph.has_edge("a", "b") and not found.converged


def test_counting_strata_in_blocks_changes_nothing(monkeypatch):
    whole = mrf.independence_test(CHAIN, "a", "b", ["c", "d"])
    monkeypatch.setattr(ci_tests, "BLOCK_CELLS", 12)
    parts = mrf.independence_test(CHAIN, "a", "b", ["c", "d"])
    assert vars(parts) == pytest.approx(vars(whole)) and whole.df == 4


def test_a_refused_resample_is_left_out():
    few = pd.DataFrame({"a": [0, 1] * 8, "b": [0, 1] * 8})
    with pytest.warns(mrf.ConvergenceWarning, match=r"\d+ of 20 resamples were left out"):
        found = mrf.learn_structure(few, select="cv", bootstrap=20, seed=1)
    assert found.stability.a.b > 0.5 and "a bootstrap of 20" not in found.account


def test_the_command_fits_what_it_cannot_list(run, unlistable, monkeypatch):
    status, out, _ = run("fit family.csv .^2 --l2 400 --output m.npz")
    assert status == 0 and "No parameters are shown" in out
    assert len(mrf.read_model("m.npz").factors) == 78
    monkeypatch.setattr(api, "_choose_method", never)
    status, _, err = run("fit family.csv .^2 --l2 400 --parameters p.csv")
    assert status == 2 and "--parameters cannot be written" in err


def test_outputs_are_refused_before_the_work(run, monkeypatch, tmp_path):
    for name, work in ("fit", "fit"), ("learn", "learn_structure"), ("denoise", "denoise"):
        monkeypatch.setattr(sys.modules[f"mrfnb.cli.{name}"], work, never)
    (tmp_path / "link.npz").symlink_to(tmp_path / "gone" / "m.npz")
    CHAIN.rename(columns={"a": "a\x07z"}).to_csv("bell.csv", index=False)
    Image.new("L", (70_000, 1)).save("strip.png")
    for line in [
        "fit chain.csv . --output gone/m.npz",
        "fit chain.csv . --output link.npz",
        "fit bell.csv . --parameters p.xlsx",
        "learn bell.csv --edges e.xlsx",
        "denoise strip.png out.jpg",
        "denoise strip.png out.xbm",
    ]:
        status, _, err = run(line)
        assert status == 2 and "cannot write" in err, line
    for name, rest in ("fit", ". --output m.npz"), ("learn", ""):
        odd = CHAIN.assign(a=CHAIN.a.astype(str).map(PurePosixPath))
        monkeypatch.setattr(
            sys.modules[f"mrfnb.cli.{name}"], "read_table", lambda *_, d=odd, **__: d
        )
        status, _, err = run(f"{name} chain.csv {rest}")
        assert status == 2 and "cannot save" in err


@pytest.mark.filterwarnings("default")
def test_a_picture_too_large_costs_only_the_picture(run, monkeypatch, tmp_path):
    found = mrf.learn_structure(CHAIN)
    found.graph.add_nodes_from(range(6000))
    monkeypatch.setattr(sys.modules["mrfnb.cli.learn"], "learn_structure", lambda *_, **__: found)
    status, _, err = run("learn chain.csv")
    assert status == 0 and "no picture" in err
    assert {path.name for path in tmp_path.glob("chain_*")} == {
        "chain_model.npz",
        "chain_edges.csv",
    }
