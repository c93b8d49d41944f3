"""Every exercise has its four parts, and its check tells right from wrong.

The chapters themselves assert that each worked solution passes, and nbval runs them.
"""

import json
import re

import pytest
from support import ROOT

from mrfnb.exercises import _exercises_of, check

CHAPTERS = {int(path.name[:2]): path for path in sorted(ROOT.glob("nbs/book/[0-8]*.ipynb"))}
EXERCISES = {f"{c}.{k}": own for c in CHAPTERS for k, own in _exercises_of(c).items()}


def as_attempt(exercise, function):
    return function if exercise.cases else function()


@pytest.mark.parametrize("number", EXERCISES)
def test_the_reference_passes_and_each_usual_slip_fails(number):
    exercise = EXERCISES[number]
    assert check(number, as_attempt(exercise, exercise.reference))
    assert len(exercise.slips) >= 2
    for remark, slip in exercise.slips.items():
        verdict = check(number, as_attempt(exercise, slip))
        assert not verdict and remark in verdict.reason
        assert not exercise.cases or verdict.witness


@pytest.mark.parametrize("number", EXERCISES)
def test_nonsense_and_blanks_get_a_verdict(number):
    exercise = EXERCISES[number]
    for nonsense in "?", [], {"?": 0}, float("nan"), object():
        verdict = check(number, as_attempt(exercise, lambda *_, x=nonsense: x))
        assert not verdict and "not right yet" in verdict.reason
    assert "not yet attempted" in check(number, ...).reason


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_exercise_has_a_starter_a_hint_and_a_solution(chapter):
    cells = json.loads(CHAPTERS[chapter].read_bytes())["cells"]
    sources, count = ["".join(cell["source"]) for cell in cells], len(_exercises_of(chapter))
    assert count >= 5 and list(_exercises_of(chapter)) == list(range(1, count + 1))
    assert len(re.findall(r"^\*\*Exercise \d+\.\d+", "\n".join(sources), re.M)) == count
    for k in range(1, count + 1):
        call = f'check("{chapter}.{k}"'
        starter, solution = (i for i, source in enumerate(sources) if call in source)
        assert "<summary>Hint</summary>" in sources[starter - 1]
        assert "not yet attempted" in str(cells[starter]["outputs"])
        assert f"<summary>Solution {chapter}.{k}</summary>" in sources[solution - 1]
        assert sources[solution - 1].endswith("</details>")
        assert sources[solution].startswith("# Solution") and f"assert {call}" in sources[solution]
        assert (
            cells[solution]["outputs"] and cells[solution]["metadata"]["jupyter"]["source_hidden"]
        )
