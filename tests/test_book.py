"""The book's numbers, links and citations, read from the notebooks without running them."""

import json
import re

import pytest
from support import ROOT

NBS = ROOT / "nbs"
NUMBER = r"\d+\.\d+"
TAG, CAPTION = rf"\\tag\{{({NUMBER})\}}", rf"(?m)^\*Figure ({NUMBER})\.\*"
EXERCISE = rf"(?m)^\*\*Exercise ({NUMBER})\*\*"
NAME = r"(?:Della )?[A-Z][\w-]+"
CITATION = rf"({NAME}(?:(?:, {NAME})* and (?:{NAME}|others))?)(?: \(|, )(\d{{4}})\)"
# A reader who has not met these cannot open a paper.
TERMS = [
    "variational",
    "sum-product",
    "Markov chain Monte Carlo",
    "detailed balance",
    "Lagrange multiplier",
    "log-linear",
    "sufficient statistic",
    "moralization",
    "EM",
    "i.i.d.",
    "Möbius inversion",
    "Viterbi",
    "proximal gradient",
    "conditional random field",
]


def prose(path):
    """A notebook's Markdown, less any code in it."""
    cells = json.loads(path.read_bytes())["cells"]
    text = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "code", text)


PAGES = {path: prose(path) for path in sorted(NBS.rglob("*.ipynb")) if path.parent.name[0] != "."}
BOOK = {path.name: text for path, text in PAGES.items() if path.parent.name == "book"}
CHAPTERS = {name: text for name, text in BOOK.items() if name < "90"}


def without_maths(text):
    return re.sub(r"(?s)\$\$.*?\$\$|\$[^$]*\$", "maths", text)


def defined(pattern):
    return {number for text in CHAPTERS.values() for number in re.findall(pattern, text)}


def cited(word, text):
    """The numbers in phrases such as "Figures 9.1 and 9.3"."""
    phrases = re.findall(rf"(?i){word}s? ({NUMBER}(?:(?:, | and | to |–){NUMBER})*)", text)
    return set(re.findall(NUMBER, " ".join(phrases)))


@pytest.mark.parametrize("pattern", [TAG, CAPTION], ids=["equations", "figures"])
@pytest.mark.parametrize("name", CHAPTERS)
def test_numbers_run_in_order(name, pattern):
    numbers = re.findall(pattern, CHAPTERS[name])
    assert numbers and numbers == [f"{int(name[:2])}.{k + 1}" for k in range(len(numbers))]


@pytest.mark.parametrize("name", BOOK)
def test_cited_equations_figures_and_exercises_exist(name):
    text = without_maths(BOOK[name])
    assert set(re.findall(rf"\(({NUMBER})\)", text)) <= defined(TAG)
    assert cited("figure", text) <= defined(CAPTION)
    assert cited("exercise", text) <= defined(EXERCISE)


def test_links_between_notebooks_resolve():
    links = [
        path.parent / target
        for path, text in PAGES.items()
        for target in re.findall(r"\]\(([^)#\s]+\.ipynb)[^)]*\)", text)
    ]
    assert links and not [link for link in links if link.resolve() not in PAGES]


def test_a_link_names_the_chapter_and_section_that_it_leads_to():
    text = "\n".join(BOOK.values())
    links = re.findall(r"\[(?:[Cc]hapter )?(\d+)(?:: ([^]]+))?\]\((\w+\.ipynb)\)", text)
    assert links
    for number, section, target in links:
        assert int(number) == int(target[:2])
        assert not section or section in re.findall(r"(?m)^#+ (.*)", BOOK[target])


@pytest.mark.parametrize(("name", "following"), list(zip(CHAPTERS, list(BOOK)[1:])))
def test_a_chapter_ends_with_a_link_to_the_next(name, following):
    assert f"]({following})" in CHAPTERS[name].splitlines()[-1]


def test_the_front_page_lists_the_whole_book():
    assert not [name for name in BOOK if f"](book/{name})" not in PAGES[NBS / "index.ipynb"]]


@pytest.mark.parametrize("name", CHAPTERS)
def test_further_reading_is_in_the_bibliography(name):
    reading = CHAPTERS[name].split("## Further reading")[1].split("\n## ")[0]
    entries = dict(re.findall(r"(?m)^- \*\*(.*?)\.\*\* (.*)", BOOK["93_bibliography.ipynb"]))
    works = re.findall(CITATION, reading)
    assert len(works) >= 2
    for authors, year in works:
        assert f"]({name})" in entries[f"{authors} ({year})"]


@pytest.mark.parametrize("term", TERMS)
def test_the_fields_own_words_are_taught_and_in_the_glossary(term):
    word = re.compile(rf"(?<!\w){re.escape(term)}s?(?!\w)", re.I)
    headwords = re.findall(r"(?m)^- \*\*(.*?)\*\*", BOOK["92_glossary.ipynb"])
    assert any(map(word.search, headwords))
    assert any(word.search(text.split("## Further reading")[0]) for text in CHAPTERS.values())


def test_the_map_leaves_out_none_of_murphys_equations():
    table = BOOK["90_sources.ipynb"].split("## Murphy's")[1]
    column = " ".join(re.findall(r"(?m)^\| [\d.]+ \|([^|]*)\|", table))
    runs = re.findall(r"(\d+)(?:–(\d+))?", re.sub(r"Theorem \d", "", column))
    numbers = [k for first, last in runs for k in range(int(first), int(last or first) + 1)]
    assert sorted(numbers) == list(range(1, 104))


def test_the_courses_set_exercises_from_the_weeks_chapters():
    weeks = re.findall(r"(?m)^\| \d+ \|.*\|(.*)\| (.*) \|$", BOOK["94_teachers.ipynb"])
    assert len(weeks) == 6 + 12
    for chapters, exercises in weeks:
        for number in exercises.split(", "):
            assert number in defined(EXERCISE) and f"[{number.split('.')[0]}]" in chapters
