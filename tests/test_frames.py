"""A Polars frame or an Arrow table gives what the same pandas frame gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mrfnb as mrf

rng = np.random.default_rng(0)
LEVELS, codes = ["none", "mild", "severe"], rng.integers(3, size=200)
COLUMNS = {
    "pain": [LEVELS[code] for code in codes],
    "visits": (codes + rng.integers(2, size=200)).tolist(),
    "fever": (rng.random(200) < 0.3).tolist(),
    "town": ["York", *rng.choice(["York", "Bath"], 199).tolist()],
}
PAIN, WEIGHTS = pd.CategoricalDtype(LEVELS, ordered=True), rng.uniform(1, 2, 200)
FRAME = pd.DataFrame(COLUMNS).astype({"pain": PAIN, "town": "category"})
TYPES = {"pain": pl.Enum(LEVELS), "town": pl.Categorical}
POLARS = pl.DataFrame(COLUMNS, schema_overrides=TYPES)
TABLES = {
    "polars": POLARS,
    "lazy": POLARS.lazy(),
    "arrow": pa.table(FRAME),
    "batch": pa.RecordBatch.from_pandas(FRAME),
}
CALLS = {
    "fit": lambda x, w: mrf.fit(x, "pain:town + fever", weights=w).parameters.to_dict(),
    "gaussian": lambda x, w: mrf.fit_gaussian(x, "visits:fever", weights=w).log_likelihood,
    "rake": lambda x, w: mrf.rake(x, {"town": {"York": 1, "Bath": 3}}, weights=w).weights.tolist(),
    "learn": lambda x, w: mrf.learn_structure(x, method="chow_liu", weights=w).edges.to_csv(),
    "test": lambda x, w: mrf.independence_test(x, "pain", "visits", weights=w).statistic,
    "factor": lambda x, w: mrf.Factor.from_data(x, weights=w).to_series().to_csv(),
    "score": lambda x, w: mrf.fit(FRAME, "pain:town + visits").model.log_prob(x).tolist(),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("table", TABLES)
def test_every_function_takes_every_table(table, call):
    weights = pl.Series(WEIGHTS) if table in ("polars", "lazy") else pa.array(WEIGHTS)
    assert CALLS[call](TABLES[table], weights) == CALLS[call](FRAME, WEIGHTS)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_nulls_are_missing_and_do_not_change_labels(make):
    table = make({"n": [1, 2**60 + 1, None, 1], "b": [True, None, False, False]})
    with pytest.raises(ValueError, match=r"missing in 'n' \(1\), 'b' \(1\)"):
        mrf.fit(table, "n + b")
    states = mrf.fit(table, "n + b", missing="em").model.states
    assert repr(dict(states)) == repr({"n": (1, 2**60 + 1), "b": (False, True)})
    with pytest.raises(ValueError, match="weights must be finite"):
        mrf.Factor.from_data(make({"a": [0, 1]}), weights=pl.Series([1, None]))


def test_polars_counts_as_targets_and_as_a_table():
    margins = [POLARS["pain"].reverse().value_counts(), POLARS["fever"].value_counts()]
    assert np.allclose(mrf.rake(POLARS, margins).weights, 1)
    assert np.allclose(mrf.rake(POLARS, {"pain": margins[0].select("count", "pain")}).weights, 1)
    counts = POLARS.group_by("pain", "fever").len()
    scaled = mrf.ipf(counts.with_columns(pl.col("len") * 3), margins).table
    assert np.allclose(scaled["len"], counts["len"])


def test_python_objects_in_a_polars_frame():
    table = pl.DataFrame({"a": pl.Series([(0, 1), (2, 3), (0, 1)], dtype=pl.Object)})
    with pytest.raises(ValueError, match="'a' holds Python objects"):
        mrf.Factor.from_data(table)
