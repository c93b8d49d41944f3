"""UAI models, evidence and .npz: right values, round trips, and clear errors for bad files."""

import gzip
import json
import pickle
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from math import log
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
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


@given(case=cases(), suffix=st.sampled_from([".uai", ".npz", ".uai.gz", ".LG", ".lg.gz"]))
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


def rich_labels():
    """The model in tests/fixtures/v2_labels.npz. Never regenerate it."""
    london = ZoneInfo("Europe/London")
    clocks_go_back = pd.date_range("2024-10-27 00:30", periods=3, freq="h", tz=london, unit="s")
    states = {
        "quantile": list(pd.qcut(range(9), 3).categories),
        "open": list(pd.cut([1], [-np.inf, 0, np.inf], right=False).categories),
        "zoned": list(clocks_go_back),
        "spans": list(pd.IntervalIndex.from_breaks(clocks_go_back)),
        "fine": [pd.Timestamp("2024-01-01 00:00:00.000000001"), pd.Timestamp(0, tz="+05:30")],
        "period": [pd.Period("2024Q1", "Q-MAR"), pd.Period("2024-02-29", "W"), pd.Period("1969")],
        "duration": [pd.Timedelta(1), pd.Timedelta(days=-3), timedelta(1, 2, 3)],
        date(2024, 2, 29): [time(9, 30), datetime(2024, 10, 27, 1, 30, tzinfo=london, fold=1)],
        "other": [Decimal("0.10"), Fraction(1, 3), 1j, b"\xff", UUID(int=7), np.datetime64("2024")],
    }
    return mrf.MarkovNetwork(
        mrf.Factor([v], np.arange(len(own)) + 1, states={v: own}) for v, own in states.items()
    )


def test_npz_of_version_2_and_of_today(tmp_path):
    mrf.write_model(model := rich_labels(), tmp_path / "now.npz")
    for path in ROOT / "tests/fixtures/v2_labels.npz", tmp_path / "now.npz":
        back = mrf.read_model(path)
        assert json.loads(np.load(path)["header"].tobytes())["version"] == 2
        assert dict(back.states) == dict(model.states)
        assert repr(dict(back.states)) == repr(dict(model.states))
        assert mrf.infer(back).log_z == mrf.infer(model).log_z


@pytest.mark.parametrize("name", stored_models())
def test_what_version_1_can_hold_is_written_as_it_always_was(name, tmp_path):
    mrf.write_model(stored_models()[name], tmp_path / "now.npz")
    old, new = np.load(ROOT / f"tests/fixtures/v1_{name}.npz"), np.load(tmp_path / "now.npz")
    assert {k: v.tobytes() for k, v in new.items()} == {k: v.tobytes() for k, v in old.items()}


def test_a_model_fitted_to_quantiles_and_dates_scores_its_data_again(tmp_path):
    days = pd.to_datetime(["2024-01-01", "2024-07-01"] * 6).tz_localize("America/New_York")
    data = pd.DataFrame({"x": pd.qcut(np.arange(12.0) ** 2, 4), "day": days})
    result = mrf.fit(data, "x:day")
    mrf.write_model(result.model, tmp_path / "m.npz")
    scores = mrf.read_model(tmp_path / "m.npz").log_prob(data)
    assert scores.sum() == pytest.approx(8 * np.log(2 / 12) + 4 * np.log(1 / 12))


@pytest.mark.parametrize("label", [pd.NaT, Decimal("NaN"), type("date", (), {})()])
def test_a_label_that_would_not_come_back_is_refused(tmp_path, label):
    with pytest.raises(ValueError, match="cannot save"):
        mrf.write_model(mrf.MarkovNetwork([], states={"a": [label]}), tmp_path / "m.npz")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_log_values_and_gzip(saved, pack):
    def path(name, text):
        return saved(name + ".gz" * (pack is not bytes), pack(text.encode()))

    logs = mrf.read_model(path("m.LG", "MARKOV 1 3 1 1 0 3 -1 -2 -inf"))
    assert mrf.infer(logs).log_z == pytest.approx(np.log(np.exp(-1) + np.exp(-2)))
    model = mrf.read_model(path("m.uai", "MARKOV 2 2 3 1 2 1 0 6 1 2 3 4 5 6"))
    evidence = mrf.read_evidence(path("m.evid", "1 0 1"), model=model)
    assert mrf.infer(model, evidence).log_z == pytest.approx(np.log(12))
    for word in "nan", "inf", "1,5":
        with pytest.raises(mrf.FormatError, match=f"line 2: table 0 holds '{word}'"):
            mrf.read_model(path("m.lg", f"MARKOV 1 2 1 1 0\r2 0 {word}"))


def test_gzip_is_written_and_checked(saved, tmp_path):
    mrf.write_evidence({3: 1}, tmp_path / "e.gz")
    assert gzip.decompress(packed := (tmp_path / "e.gz").read_bytes()) == b"1 3 1\n"
    for damaged in packed[:-5], b"1 3 1":
        with pytest.raises(mrf.FormatError, match="not a sound .gz"):
            mrf.read_evidence(saved("e.gz", damaged))


@pytest.mark.parametrize("read", [mrf.read_model, mrf.read_evidence, mrf.read_table])
def test_unpacking_stops_at_the_limit(saved, read):
    # The end is damaged, so a reader that went on past the limit would give another error.
    path = saved("m.uai.gz", gzip.compress(b" " * 2**20) * 258 + b"damaged")
    with pytest.raises(mrf.TooLargeError, match="256 MiB"):
        read(path)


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
