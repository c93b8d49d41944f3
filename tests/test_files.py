"""UAI models, evidence and .npz: right values, round trips, and clear errors for bad files."""

import json
import pickle
from contextlib import suppress
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import ROOT, A, cases, network

import mrfnb as mrf

SMALL = "MARKOV\n2\n2 3\n1\n2 1 0\n\n6\n1e0 2\n3 4\n5 6e0\n"


@pytest.mark.parametrize(
    "text, z",
    [
        ("MARKOV 2 2 3 1 2 1 0 6 1e0 2 3 4 5 6e0", 21),
        ("MARKOV 3 2 2 2 2 2 0 1 1 2 4 1 2 3 4 2 1 3", 40),
        ("MARKOV 2 2 3 1 1 0 2 1 2e-3", 3.006),
        ("MARKOV 2 1 2 2 0 2 0 1 1 5 2 0.0 3", 15),
        ("\ufeff" + SMALL.replace("\n", " \r\n").replace(" ", "\t").lower(), 21),
        (SMALL.replace("\n", "\r"), 21),
        ("MARKOV 0 0", 1),
    ],
)
def test_partition_function_of_a_file(saved, text, z):
    assert_allclose(mrf.infer(mrf.read_model(saved("m.UAI", text))).log_z, log(z), atol=1e-12)


def test_last_variable_changes_fastest(saved):
    assert_allclose(
        mrf.infer(mrf.read_model(saved("m.uai", SMALL))).marginal(0).values, [3 / 7, 4 / 7]
    )


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("", 1, "ends where MARKOV or BAYES"),
        ("<html>", 1, "starts with MARKOV or BAYES"),
        ("MARKOV\n1000000000000\n2", 2, "file ends after 1 more"),
        ("MARKOV 2\n1000000 1000000\n1\n2 0 1\n1000000000000\n1", 5, "file ends after 1 more"),
        ("MARKOV 1\n1000000000000 0", 2, "size of variable 0"),
        ("MARKOV 1\n0 0", 2, "size of variable 0"),
        (SMALL[:-5], 7, "length of table 0 is 6"),
        (SMALL + "7", 11, "'7' follows the last table"),
        (SMALL.replace("\n6\n", "\n4\n"), 7, "declares 4 entries"),
        (SMALL.replace("2 1 0", "2 1 2"), 5, "from 0 to 1"),
        (SMALL.replace("2 1 0", "2 1 1"), 5, "twice"),
        (SMALL.replace("2 3", "2 3.5"), 3, "whole number"),
        *[
            (SMALL.replace("3 4", f"3 {bad}"), 9, f"'{bad}'")
            for bad in ("-4", "nan", "inf", "0,4", "-1e-999", ".")
        ],
        (SMALL.encode("utf-16"), None, "UTF-8"),
    ],
)
def test_malformed_model_says_where_and_why(saved, text, line, cause):
    with pytest.raises(mrf.FormatError) as caught:
        mrf.read_model(path := saved("m.uai", text))
    assert (caught.value.file, caught.value.line) == (
        str(path),
        line,
    ) and cause in caught.value.cause


@given(case=cases(), suffix=st.sampled_from([".uai", ".npz"]))
def test_round_trip_keeps_every_table(tmp_path, case, suffix):
    model = case.model.condition(case.evidence)
    mrf.write_model(model, path := tmp_path / f"m{suffix}")
    back = mrf.read_model(path)
    assert len(back.factors) == len(model.factors)
    for old, new in zip(model.factors, back.factors):
        assert [model.variables.index(v) for v in old.scope] == [
            back.variables.index(v) for v in new.scope
        ]
        assert_allclose(new.log_values, old.log_values, rtol=1e-14, atol=1e-13)


def stored_models():
    """The models in tests/fixtures, which version 1 of the format wrote. Never regenerate them."""
    states = {
        "é": ["blue", None],
        (0, ("x",)): [False, True, 2.5],
        frozenset([1]): [0, 1],
        3: [(0, 1)],
    }
    named = [mrf.Factor(["é", (0, ("x",))], [[1, 0, 2], [3, 4, 5]]), mrf.Factor([], 2.0)]
    grid = mrf.ising((3, 3), J=(0.5, -0.25), h=np.arange(9).reshape(3, 3) / 8, periodic=True)
    return {
        "named": mrf.MarkovNetwork(named, states=states),
        "grid": grid,
        "conditioned": grid.condition({(1, 1): -1}),
        "edges": mrf.pairwise([[2, 0], [0, 1]], [0.5, 0], [[0, -np.inf], [1, 2]], weights=[1, 0.5]),
    }


@pytest.mark.parametrize("name", stored_models())
def test_npz_of_version_1_and_of_today(name, tmp_path):
    model = stored_models()[name]
    mrf.write_model(model, tmp_path / "now.npz")
    for path in ROOT / f"tests/fixtures/v1_{name}.npz", tmp_path / "now.npz":
        back = mrf.read_model(path)
        assert repr(dict(back.states)) == repr(dict(model.states))
        assert mrf.infer(back).log_z == mrf.infer(model).log_z
        assert np.array_equal(back.joint().log_values, model.joint().log_values)


def test_pickles_of_the_first_release():
    factor, models = pickle.loads((ROOT / "tests/fixtures/v1_models.pickle").read_bytes())
    assert factor.values.tolist() == [[1, 2], [0, 4]] and factor.states["a"] == ("no", "yes")
    for name, model in stored_models().items():
        assert repr(dict(models[name].states)) == repr(dict(model.states))
        assert np.array_equal(models[name].joint().log_values, model.joint().log_values)
        assert mrf.infer(models[name], method="exact").log_z == pytest.approx(
            mrf.infer(model).log_z
        )


def loads_or_refuses(path):
    """Whatever the bytes, the outcome is a model that the engines can take, or one of our errors."""
    try:
        model = mrf.read_model(path)
        tree, table = (
            mrf.infer(model, method=m, memory_limit=1e7).log_z for m in ("exact", "enumerate")
        )
    except (mrf.FormatError, mrf.TooLargeError, mrf.ImpossibleEvidenceError):
        return True
    return np.isclose(tree, table)


@settings(max_examples=300)
@given(
    at=st.integers(0, len(SMALL)),
    cut=st.integers(0, 3),
    new=st.text("0123456789 .e-\n", max_size=4),
)
def test_edited_uai(saved, at, cut, new):
    assert loads_or_refuses(saved("m.uai", SMALL[:at] + new + SMALL[at + cut :]))


@settings(max_examples=600)
@given(name=st.sampled_from(list(stored_models())), seed=st.integers(0, 2**32))
def test_damaged_npz(saved, name, seed):
    source, rng = ROOT / f"tests/fixtures/v1_{name}.npz", np.random.default_rng(seed)
    raw = np.fromfile(source, np.uint8)
    raw[rng.integers(len(raw))] = rng.integers(256)
    assert loads_or_refuses(path := saved("m.npz", raw.tobytes()))
    arrays = dict(np.load(source))
    array = arrays[key := rng.choice(list(arrays))].copy()
    array.flat[rng.integers(array.size)] = rng.choice([0, 1, 2, 3, 49, 51, 100])
    arrays[key] = [array, array, array[1:], array[None], -array, array.astype(str)][rng.integers(6)]
    np.savez(path, **arrays)
    assert loads_or_refuses(path)


@settings(max_examples=300)
@given(content=st.binary(max_size=12) | st.text("0123 .e-\n", max_size=14))
def test_any_bytes_as_evidence_or_as_a_model(saved, content):
    model = mrf.potts((2,), 3)
    with suppress(mrf.FormatError):
        evidence = mrf.read_evidence(saved("e.evid", content), model=model)
        assert all(state in model.states[v] for v, state in evidence.items())
    assert loads_or_refuses(saved("m.uai", content)) and loads_or_refuses(saved("m.npz", content))


def test_a_lattice_with_many_states_opens_again(tmp_path):
    mrf.write_model(mrf.potts((1100, 1000), 256), tmp_path / "m.npz")
    assert len(mrf.read_model(tmp_path / "m.npz").states[1099, 999]) == 256


def test_npz_from_elsewhere_or_from_the_future(tmp_path):
    header = np.frombuffer(json.dumps({"format": "mrfnb", "version": 99}).encode(), np.uint8)
    for arrays, cause in (
        ({"x": A}, "no mrfnb header"),
        ({"header": header}, "version 99"),
        ({"header": [{}]}, "pickle"),
    ):
        np.savez(tmp_path / "m.npz", **arrays)
        with pytest.raises(mrf.FormatError, match=cause):
            mrf.read_model(tmp_path / "m.npz")


def test_a_failed_write_leaves_the_old_file(saved, monkeypatch):
    path = saved("m.npz", "old")
    with pytest.raises(ValueError, match="cannot save"):
        mrf.write_model(mrf.MarkovNetwork([mrf.Factor([range(3)], [1, 2])]), path)

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="m.npz"):
        mrf.write_model(network(ab=A), path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_bayes_header_only_for_a_bayesian_network(tmp_path):
    path = tmp_path / "m.uai"
    mrf.write_model(network(a=[0.2, 0.8], ab=A / 3), path, kind="BAYES")
    assert (
        path.read_text().startswith("BAYES") and abs(mrf.infer(mrf.read_model(path)).log_z) < 1e-12
    )
    for model, cause in (
        (network(ab=A / 3), "exactly one"),
        (network(a=[1, 1]), "sum to 1"),
        (network(ab=A / 3, ba=A / 3), "cycles"),
    ):
        with pytest.raises(ValueError, match=cause):
            mrf.write_model(model, path, kind="BAYES")


@pytest.mark.parametrize(
    "text, evidence",
    [
        ("0", {}),
        ("1\n0\n", {}),
        ("1 1 0", {1: 0}),
        ("1\r\n1 1 0\r\n", {1: 0}),
        ("2\n1 2\n0 1", {0: 1, 1: 2}),
    ],
)
def test_evidence_layouts(saved, text, evidence):
    assert mrf.read_evidence(path := saved("e.evid", text)) == evidence
    for layout in "2010", "2014":
        mrf.write_evidence(evidence, path, layout=layout)
        assert mrf.read_evidence(path) == evidence


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "empty"),
        ("2 0 1", "needs 4 more"),
        ("2\n1 0 1\n1 0 0", "exactly one set"),
        ("2 0 1 0 0", "two states"),
        ("1 0 -1", "whole number"),
        ("1\n5 0", "line 2: a variable is 5"),
        ("1 0 2", "state of variable 0 is 2"),
    ],
)
def test_malformed_evidence(saved, text, cause):
    with pytest.raises(mrf.FormatError, match=cause):
        mrf.read_evidence(saved("e.evid", text), model=network(ab=A))
