"""Couplings as matrices, dictionaries and named pairs, against sums written out."""

import warnings
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import mrfnb as mrf

pytestmark = pytest.mark.filterwarnings("error:repeated edges")

J = np.array([[0, 1, 0], [1, 0, -0.5], [0, -0.5, 0]])
NAMED = {("a", "b"): 1, ("b", "c"): -0.5}
FRAME = pd.DataFrame(J, list("abc"), list("abc"))
FORMS = {
    "dense": J,
    "lists": J.tolist(),
    "upper": np.triu(J),
    "lower": np.tril(J),
    "rounded": J + np.tril(J) * 1e-12,
    "csr": sparse.csr_array(J),
    "dok": sparse.dok_matrix(np.tril(J)),
    "stored zeros": sparse.coo_array(([1, -0.5, 0, 0], ([0, 1, 2, 1], [1, 2, 0, 1]))),
    "frame": FRAME,
    "shuffled rows": FRAME.iloc[[2, 0, 1]],
    "unnamed rows": FRAME.reset_index(drop=True),
    "dict": NAMED,
    "series": pd.Series(NAMED),
    "numbered": {(2, 1): -0.5, (1, 0): 1},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form):
    where, h = FORMS[form], np.array([0.3, 0, -0.2])
    assert_allclose(mrf.infer(mrf.ising(where)).log_z, np.log(8 * np.cosh(1) * np.cosh(0.5)))
    model, x = mrf.ising(where, 3, h, T=2), np.array(list(product([-1, 1], repeat=3)))
    assert model.variables in (list("abc"), [0, 1, 2]) and model.graph.number_of_edges() == 2
    assert_allclose(model.log_score(x), (3 * ((x @ J) * x).sum(axis=1) / 2 + x @ h) / 2)
    assert_allclose(mrf.potts(where, 3).log_score([2, 2, 0]), 1)
    assert_allclose(mrf.pairwise(where, 0, [[0, 1], [1, 5]], weights=2).log_score([0, 1, 1]), -3)


@pytest.mark.parametrize("names", ["abc", ["a", 1, (0, 2)], [(0, 0), (0, 1), (1, 1)], ["a", 1, 2]])
@pytest.mark.parametrize("kind", [list, iter, pd.DataFrame, lambda pairs: nx.Graph(pairs).edges])
def test_named_pairs_keep_their_names(names, kind):
    a, b, c = names
    model = mrf.ising(kind([(a, b), (b, c)]), [1, -0.5], {c: 2})
    assert model.variables == [a, b, c] and model.log_score([1, 1, -1]) == 1 + 0.5 - 2


def test_a_triangle_has_a_direction_and_keeps_lone_nodes():
    table, matrix = [[0, 1], [2, 3]], np.diag([1.0, 0], 1)
    assert mrf.pairwise(matrix, 0, table).log_score([0, 1, 0]) == 1
    assert mrf.pairwise(matrix.T, 0, table).log_score([0, 1, 0]) == 2
    with pytest.raises(ValueError, match="direction"):
        mrf.pairwise(J, 0, table)


def test_two_columns_of_integers_are_edges():
    for where in [[0, 1], [1, 2]], pd.DataFrame([[0, 1], [1, 2]]), nx.path_graph(3).edges:
        assert mrf.ising(where).log_score([1, 1, 1]) == 2
    with pytest.warns(UserWarning, match="repeated edges add.*as floats"):
        assert mrf.ising([[0, 2], [2, 0]]).variables == [0, 1, 2]
    assert mrf.ising([[0, 2.0], [2, 0]]).log_score([1, -1]) == -2


@pytest.mark.parametrize(
    "where",
    [
        [[0, 1], [1, 2], [1, 0]],
        [("a", "b"), ("b", "c"), ("a", "b")],
        {("a", "b"): 1, ("b", "c"): 1, ("b", "a"): 1},
        nx.DiGraph([(0, 1), (1, 2), (1, 0)]),
        nx.MultiGraph([(0, 1), (1, 2), (1, 0)]),
    ],
)
def test_repeated_edges_add_with_a_warning(where):
    with pytest.warns(UserWarning, match="repeated edges add") as caught:
        assert mrf.ising(where).log_score([1, 1, -1]) == 2 - 1
    assert [warning.filename for warning in caught] == [__file__]


def test_the_two_directions_of_an_asymmetric_table_are_not_repeats():
    with warnings.catch_warnings(action="error"):
        assert mrf.pairwise([[0, 1], [1, 0]], 0, [[0, 1], [2, 0]]).log_score([0, 1]) == 3


@pytest.mark.parametrize(
    "where, more, message",
    [
        (J + np.triu(J), {}, r"symmetric or triangular; it differs at \(0, 1\)"),
        (FRAME + np.eye(3), {}, "couples 'a' to itself"),
        (np.where(J, J, np.nan), {}, "finite"),
        (sparse.csr_array(J * 1j), {}, "real numbers"),
        (sparse.csr_array(J[:2]), {}, "square"),
        (FRAME.rename(index={"a": "z"}), {}, "each name once"),
        (J, {"J": [1, 2]}, "one number"),
        (J, {"h": [1, 2, 3, 4]}, "does not fit"),
        ([[0, -1], [-1, 0]], {}, "as floats"),
        ([[0, 1], [0, 0]], {}, "as floats"),
        (np.array([[0.0, 1], [1, 2], [2, 3]]), {}, "integer array"),
        ({"ab": 1}, {}, "pairs such as"),
        ({("a", "a"): 1}, {}, "joins 'a' to itself"),
        ({("a", "b"): [1, 2]}, {}, "single number"),
        ([("a", "b"), ("b", None)], {}, "missing name"),
        ([("a", "b", 1.0)], {}, "dictionary of pairs"),
        (list(NAMED), {"J": NAMED}, "dictionary as where"),
    ],
)
def test_what_could_be_misread_is_refused(where, more, message):
    with pytest.raises(ValueError, match=message):
        mrf.ising(where, **more)
