"""The public names and signatures, which later releases may add to but never change."""

import inspect
import json
import re

from support import ROOT

import mrfnb as mrf

PINNED = (ROOT / "tests/fixtures/interface.txt").read_text(encoding="utf-8").splitlines()


def interface():
    """One line for each public function, class, method and result field."""
    for module in mrf, mrf.graphs, mrf.theory, mrf.plot, mrf.widgets, mrf.datasets, mrf.exercises:
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            if isinstance(thing, type) and issubclass(thing, Exception):
                yield f"{path} < {thing.__base__.__name__}"
                continue
            yield path + call(thing)
            owner = thing if isinstance(thing, type) else thing.__annotations__["return"]
            if owner is thing or (
                hasattr(owner, "__dataclass_fields__") and owner is not mrf.Verdict
            ):
                members = sorted({*dir(owner), *getattr(owner, "__dataclass_fields__", ())})
                for member in (m for m in members if not m.startswith("_")):
                    yield f"{path}().{member}{call(getattr(owner, member, None))}"


def call(thing):
    if not callable(thing):
        return ""
    parameters = inspect.signature(thing).parameters.values()
    return str(
        inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])
    )


def test_the_interface_is_the_pinned_one():
    assert list(interface()) == PINNED


def test_the_reference_page_is_current():
    notebook = json.loads((ROOT / "nbs/manual/reference.ipynb").read_text(encoding="utf-8"))
    page = "".join(notebook["cells"][-1]["outputs"][0]["data"]["text/markdown"])
    for line in PINNED:
        assert re.sub(r"^[\w.]+\(\)\.|^[\w.]*\.| < .*", "", line) in page


def test_the_readme_example_runs(capsys):
    code, printed = re.search(
        r"```python\n(.*?)```\s+```text\n(.*?)```",
        (ROOT / "README.md").read_text(encoding="utf-8"),
        re.S,
    ).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_pages_keep_outputs_and_library_notebooks_do_not():
    for path in ROOT.glob("nbs/**/*.ipynb"):
        parts, cells = path.relative_to(ROOT).parts, json.loads(path.read_bytes())["cells"]
        was_run = {
            cell["execution_count"] is not None for cell in cells if cell["cell_type"] == "code"
        }
        assert was_run <= {"lib" not in parts} or ".ipynb_checkpoints" in parts, path
