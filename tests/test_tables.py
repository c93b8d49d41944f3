"""`read_table` on files as people save them, and the commands that start from one."""

import gzip

import openpyxl
import pandas as pd
import pytest

import mrfnb as mrf
from mrfnb.cli import main

CLEAN = "pain,café,n\nNone,oui,1.5\nMild,non,2\nNone,non,1200\nMild,oui,4\n"
FRAME = pd.DataFrame(
    {"pain": ["None", "Mild"] * 2, "café": ["oui", "non", "non", "oui"], "n": [1.5, 2, 1200, 4]}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "decimal commas": GERMAN,
    "grouped thousands": GERMAN.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200", '"1,200"'),
    "delimiter hint": "sep=;\n" + GERMAN,
    "padding": CLEAN.replace(",", " ,\u00a0 "),
    "empty rows": "\n" + CLEAN.replace("\nMild", "\n,,\n\nMild") + "\n\n",
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "title": "Clinic survey, spring\n\n" + CLEAN,
    "padded title": "Clinic survey,,\n" + CLEAN,
    "notes": CLEAN + "\nSource: the clinic\n",
    "totals": CLEAN + "Total,,1207.5\n",
    "header again": CLEAN.replace("None,non", "pain,café,n\nNone,non"),
}


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_clean_table(saved, form):
    pd.testing.assert_frame_equal(mrf.read_table(saved("a.csv", SAVED_AS[form])), FRAME)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("form", ["{}\nx\n", "name,n\ncaf{},1\nb,2\n", "coding: cp1252\n{}\n"])
def test_a_single_accent_survives(saved, encoding, form):
    for letter in "éÉüÜßñÿÃÂ€£°×±’“Šœ":
        text = form.format(letter)
        frame = mrf.read_table(saved("a.csv", text.encode(encoding)), header=True)
        assert frame.to_csv(index=False, lineterminator="\n") == text


def test_bytes_that_are_no_text_are_refused(saved):
    with pytest.raises(mrf.FormatError, match="not a text table"):
        mrf.read_table(saved("a.csv", b"a,b\n\x81\x8d,1\n\x90,2"))


def test_workbooks_and_gzip(saved):
    assert mrf.read_table(saved("a.csv.gz", gzip.compress(CLEAN.encode()))).equals(FRAME)
    with pd.ExcelWriter(path := saved("a.xlsx", "")) as book:
        FRAME.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Clinic survey"
    with pytest.warns(UserWarning, match=r"skipped lines \[1\]"):
        assert mrf.read_table(path).equals(FRAME)


def test_missing_values_are_counted(saved):
    path = saved("a.csv", "pain,n\nNone,1\nNA,2\n?,-9\n,4\nMild,\nSevere,6\n")
    with pytest.warns(UserWarning, match="found 4 missing values"):
        frame = mrf.read_table(path)
    assert frame.pain.dropna().tolist() == ["None", "Mild", "Severe"] and frame.n.dtype == "Int64"
    with pytest.warns(UserWarning, match="found 4 missing values"):
        frame = mrf.read_table(path, na_values=[-9, "?"])
    assert frame.pain[1] == "NA" and frame.n.sum() == 13


def test_case_twins_are_pointed_out_and_codes_kept(saved):
    with pytest.warns(UserWarning, match=r"differ only by case: \['Yes', 'yes'\]"):
        frame = mrf.read_table(
            saved("a.csv", "smokes,zip\nYes,01\nno,1\nyes,12345678901234567891\n")
        )
    assert frame.smokes.nunique() == 3 and frame.zip.tolist() == ["01", "1", "12345678901234567891"]


def test_a_stray_full_stop_is_pointed_out(saved):
    with pytest.warns(UserWarning, match=r"full stop.*\['Mild', 'Mild.'\]"):
        assert mrf.read_table(saved("a.csv", "pain\nMild\nMild.\n")).pain.nunique() == 2


def test_files_without_a_header(saved):
    assert mrf.read_table(saved("a.csv", "1,0\n0,1\n1,1\n")).shape == (3, 2)
    numbered = saved("b.csv", "1,2,3\n3,1,2\n1,1,3\n")
    assert [len(mrf.read_table(numbered, header=x)) for x in (True, False)] == [2, 3]
    assert mrf.read_table(saved("c.csv", "a;n\nx;1.234\n"), decimal=",").n[0] == 1234


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a;n\nx;1.234\ny;5\n", "1.234 in column 'n' could be 1.234 or 1234"),
        ("a.csv", "1,2,3\n3,1,2\n1,1,3\n", "line 1.*names or data"),
        ("a.csv", "a,b\nx,y\nx,y,z\nx,y\n", "line 3: 3 cells, where line 1 has 2"),
        ("a.csv", "a,b,c\nx,y,z\nx,y,z\nx,y", "line 4: 2 cells"),
        ("a.csv", 'a,b\nx,y\nx,"y\nx,y\n', "line 3: a quotation mark"),
        ("a.csv", "a,a\nx,y\n", "two columns are named 'a'"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", "", "empty"),
        ("a.csv", b"PK\x03\x04\0\0", "not a text table"),
        ("a.xlsx", CLEAN, "not a sound .xlsx"),
        ("a.xls", CLEAN, "save it as CSV or .xlsx"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(saved, name, content, message):
    with pytest.raises(mrf.FormatError, match=message):
        mrf.read_table(saved(name, content))


@pytest.mark.filterwarnings("default")
def test_the_fit_command(saved, capsys):
    counts = mrf.datasets.substance_use().rename(columns={"alcohol": "=1+1"})
    source = saved("use.csv", counts.to_csv(index=False, sep=";"))
    model, table = source.with_name("m.npz"), source.with_name("p.xlsx")
    options = ["--weights", "count", "--output", str(model), "--parameters", str(table)]
    assert main(["fit", str(source), ".^2", *options]) == 0
    assert "0.3740" in capsys.readouterr().out
    assert mrf.infer(mrf.read_model(model)).marginal("=1+1").values[1] == pytest.approx(1949 / 2276)
    assert openpyxl.load_workbook(table).active["A2"].data_type == "s"
    assert mrf.read_table(table).parameter[0] == "=1+1[no]"
    assert main(["fit", str(source), "cigarette:marijuana"]) == 0
    assert "add --weights count" in capsys.readouterr().err


SURVEY = "id;sex;zone;score;note\n007;f;1;1,5;=A1\n008;f;2;?;-\n009;f;1;3;x\n010;m;2;4;@me\n011;m;1;4;x\n"


@pytest.mark.filterwarnings("ignore:.*missing value")
def test_the_rake_command(saved, capsys):
    source = saved("s.csv", SURVEY)
    targets = saved(
        "t.csv", "Label,Variable,Percent,Source\nf,sex,50,\nm,,50,census\n1,zone,60,\n2,,40,\n"
    )
    output = source.with_name("out.csv")
    assert main(["rake", str(source), str(targets), "--output", str(output)]) == 0
    assert "targets met" in capsys.readouterr().out
    assert output.read_text("utf-8-sig").splitlines()[1].startswith("007,f,1,1.5,'=A1,")
    again = mrf.read_table(output)
    assert again.drop(columns="raked_weight").equals(mrf.read_table(source))
    assert again.groupby("sex").raked_weight.sum().tolist() == pytest.approx([2.5, 2.5])
    assert again.groupby("zone").raked_weight.sum().tolist() == pytest.approx([3, 2])


@pytest.mark.filterwarnings("ignore:.*missing value")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit s.csv sex:age", "no column 'age'"),
        ("fit s.csv sex --l1 lots", "--l1 must be a number or cv"),
        ("fit s.csv sex --parameters s.csv", "also an input"),
        ("fit s.csv sex --output out.csv", "must end in .npz or .uai"),
        ("rake s.csv t.csv --output t.csv", "also an input"),
        ("rake s.csv t.csv --output out.csv --name zone", "already has a column 'zone'"),
        ("rake s.csv t.csv --output out.csv --bounds 0.9 1.1", "margin sex misses"),
        ("rake s.csv s.csv", "variable, label and target"),
    ],
)
def test_commands_refuse_in_one_line_and_write_nothing(
    saved, capsys, monkeypatch, arguments, message
):
    source = saved("s.csv", SURVEY)
    saved("t.csv", "variable,label,target\nsex,f,10\nsex,m,90\n")
    monkeypatch.chdir(source.parent)
    assert main(arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and source.read_text() == SURVEY
    assert sorted(path.name for path in source.parent.iterdir()) == ["s.csv", "t.csv"]
