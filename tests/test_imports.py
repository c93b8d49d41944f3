"""The modules import one another in no circle, and pictures load on first use."""

import pickle
import subprocess
import sys

import grimp
import networkx as nx
import numpy as np
import pandas as pd

import mrfnb as mrf


def test_no_modules_import_each_other_in_a_circle():
    imports = grimp.build_graph("mrfnb", cache_dir=None)  # lazy and type-checking imports too
    graph = nx.DiGraph({m: imports.find_modules_directly_imported_by(m) for m in imports.modules})
    assert graph.has_edge("mrfnb.cli.learn", "mrfnb.plot.learned")  # an import inside a function
    assert [group for group in nx.strongly_connected_components(graph) if len(group) > 1] == []


def test_unpickled_results_draw_themselves_and_load_only_what_they_need(tmp_path):
    model = mrf.ising((3,), J=0.8)
    samples = mrf.sample(model, 200, seed=0)
    data = pd.DataFrame(samples.values, columns=list("abc"))
    results = [
        mrf.graphs.triangulate(nx.cycle_graph(4)),
        samples,
        mrf.most_probable(model),
        mrf.infer(model),
        mrf.fit(data, [["a", "b"]]),
        mrf.learn_structure(data, method="chow_liu"),
    ]
    for i, result in enumerate(results):
        (tmp_path / str(i)).write_bytes(pickle.dumps(result))
    code = """if True:
        import pathlib, pickle, sys
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            result = pickle.loads(path.read_bytes())
            print(*(int(name in sys.modules) for name in ("matplotlib", "pandas")))
            assert result.plot().has_data()"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    loaded = np.loadtxt(printed.splitlines(), int)
    assert loaded.T.tolist() == [[0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1]]
