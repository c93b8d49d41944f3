"""The command line, as its user sees it."""

from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage.data import horse

import mrfnb as mrf
from mrfnb.cli import main

MODEL = "MARKOV 2 2 3 1 2 1 0 6 1 2 3 4 5 6"


@pytest.fixture
def run(capsys, saved, monkeypatch):
    monkeypatch.chdir(saved("m.uai", MODEL).parent)
    return lambda line: (main(line.split()), *capsys.readouterr())


def encoded(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "task, shown, written",
    [
        ("PR", "Z = 9\n", "PR\n0.9542425094\n"),
        (
            "mar",
            "0: 0.1111, 1: 0.3333, 2: 0.5556",
            "MAR\n2 2 1 0 3 0.1111111111 0.3333333333 0.5555555556\n",
        ),
        ("MAP", "proved optimal", "MAP\n2 0 2\n"),
    ],
)
def test_tasks(run, saved, task, shown, written):
    saved("e.evid", "1 0 0")
    result = saved("out", "stale")
    status, out, err = run(f"infer m.uai --evidence e.evid --task {task} --output out")
    assert (status, err) == (0, "") and shown in out and result.read_text() == written


def test_a_named_model_is_shown_with_its_names(run, saved):
    mrf.write_model(mrf.ising((1, 2), J=1.0), "spins.npz")
    saved("e.evid", "1 0 0")
    assert "(0, 1)  -1\n" in run("infer spins.npz --evidence e.evid --task MAP")[1]


@pytest.mark.parametrize("encoding, shown", [("cp1252", "é\\u03b2"), ("ascii", "\\xe9\\u03b2")])
def test_a_report_reaches_a_stream_that_lacks_its_characters(run, encoding, shown):
    mrf.write_model(mrf.MarkovNetwork([mrf.Factor(["éβ"], [1, 3])]), "named.npz")
    with redirect_stdout(TextIOWrapper(BytesIO(), encoding)) as stream:
        assert run("infer named.npz --task MAP") == (0, "", "")
    stream.seek(0)
    assert f"{shown}  1\n" in stream.read()


@pytest.mark.filterwarnings("default")
def test_an_estimate_that_has_not_mixed_says_so_twice(run):
    mrf.write_model(mrf.ising((40, 40)), "cold.npz")
    status, out, err = run("infer cold.npz --method gibbs --time-limit 0.5")
    assert status == 0 and "NOT converged" in out and "1,550 more" in out
    assert "mrfnb: warning: the gibbs chains have not mixed" in err and err.count("\n") == 1


def test_answers_past_the_exact_limit_come_with_their_bounds(run):
    mrf.write_model(mrf.ising((12, 12), J=-0.2, h=0.3), "m.npz")
    status, out, _ = run("infer m.npz --task PR --method trw --output out")
    assert status == 0 and out.startswith("Estimated by trw") and "proved at most" in out
    assert "the optimum is at most" in run("infer m.npz --task MAP --method icm")[1]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("infer nowhere.uai", "nowhere.uai: No such file"),
        ("infer short.uai", "short.uai, line 1"),
        ("infer in.png", "'.npz', '.uai'"),
        ("infer m.uai --task MPE", "'MPE'"),
        ("infer m.uai --method magic", "'magic'"),
        ("infer m.uai --evidence short.uai", "short.uai, line 1"),
        ("infer m.uai --output m.uai", "also an input"),
        ("infer m.uai --output no/out", "no folder"),
        ("infer m.uai --method exact --memory-limit 10", "limit is 10 bytes"),
        ("infer m.uai --task PR --method gibbs", "no estimate of Z"),
        ("infer", "MODEL"),
        ("solve", "solve"),
        ("denoise m.uai out.png", "not a picture"),
        ("denoise cut.png out.png", "damaged"),
        ("denoise huge.png out.png", "50,000,000 pixels"),
        ("denoise in.png in.png", "also an input"),
        ("denoise in.png out.txt", ".png"),
        ("denoise in.png out.xbm", "cannot write mode L"),
        ("denoise in.png out.png --sigma -1", "sigma"),
        ("denoise in.png out.png --mean --method graph_cut", "no mean"),
        ("segment in.png out.png", "--scribbles or --n-labels"),
        ("segment in.png out.jpg --n-labels 2", ".png"),
        ("segment in.png out.png --n-labels 3", "2 distinct colours"),
        ("segment in.png out.png --scribbles in.png", "in.png: found 0 brush colours"),
        ("segment in.png cut.png --scribbles cut.png", "also an input"),
        ("lab m.uai --copy-only", "m.uai"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(run, saved, line, cause):
    folder = saved("short.uai", MODEL[:-4]).parent
    saved("cut.png", saved("in.png", encoded(Image.fromarray(horse()))).read_bytes()[:600])
    if "huge" in line:
        saved("huge.png", encoded(Image.new("1", (10_000, 10_000))))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


CLEAN = horse()[::2, ::2]
GREY = np.random.default_rng(0).normal(np.where(CLEAN, 180, 70), 50).clip(0, 255).astype(np.uint8)
TURNED = Image.Exif()
TURNED[274] = 6


PICTURES = [
    ("grey.png", encoded(Image.fromarray(GREY))),
    ("rgb.bmp", encoded(Image.fromarray(GREY).convert("RGB"), "BMP")),
    ("sepia.png", encoded(ImageOps.colorize(Image.fromarray(GREY), "navy", "wheat"))),
    ("palette.gif", encoded(Image.fromarray(GREY).convert("P"), "GIF")),
    ("deep.png", encoded(Image.fromarray(GREY.astype(np.uint16) * 257))),
    ("float.tif", encoded(Image.fromarray(GREY / np.float32(255)), "TIFF")),
    ("print.jpg", encoded(Image.fromarray(GREY).convert("CMYK"), "JPEG", quality=95)),
    ("phone.JPG", encoded(Image.fromarray(np.rot90(GREY)), "JPEG", quality=95, exif=TURNED)),
]


@pytest.mark.parametrize("name, content", PICTURES, ids=[name for name, _ in PICTURES])
def test_denoise_pictures_as_people_save_them(run, saved, name, content):
    folder = saved(name, content).parent
    assert run(f"denoise {name} out.tif")[0] == 0
    out = np.atleast_3d(Image.open(folder / "out.tif")).mean(axis=2)
    assert len(np.unique(out)) == 2 and np.mean((out > out.mean()) != CLEAN) < 0.01


def test_denoise_keeps_transparency_and_can_write_the_mean(run, saved):
    alpha = np.where(CLEAN, 255, 128).astype(np.uint8)
    folder = saved("in.png", encoded(Image.fromarray(np.dstack([GREY, alpha])))).parent
    assert "transparency" in run("denoise in.png out.jpg")[2]
    assert run("denoise in.png out.png --mean --level 70 --level 180 --sigma 50 -J 0.8")[0] == 0
    out = np.asarray(Image.open(folder / "out.png"))
    assert np.array_equal(out[..., 1], alpha) and len(np.unique(out[..., 0])) > 20
    assert (out[..., 0].min(), out[..., 0].max()) == (70, 180)


@pytest.mark.parametrize("name, content", PICTURES, ids=[name for name, _ in PICTURES])
def test_segment_pictures_as_people_save_them(run, saved, name, content):
    folder = saved(name, content).parent
    assert run(f"segment {name} out.png --n-labels 2")[0] == 0
    wrong = np.mean((np.asarray(Image.open(folder / "out.png"))[..., 0] > 0) != CLEAN)
    assert wrong < np.mean((GREY > 125) != CLEAN) / 4  # the best threshold gets 14% wrong


def strokes(canvas, colours=("red", "blue"), zoom=1):
    """One stroke on the horse and one beside it. Drawing large and shrinking softens their rims."""
    large = canvas.resize((zoom * canvas.width, zoom * canvas.height), Image.Resampling.NEAREST)
    for line, colour in zip([(40, 62, 120, 68), (10, 8, 110, 14)], colours):
        ImageDraw.Draw(large).line([zoom * x for x in line], colour, 11 * zoom)
    return large.reduce(zoom)


PHOTO = Image.fromarray(GREY).convert("RGB")


@pytest.mark.parametrize(
    "name, content",
    [
        ("layer.png", encoded(strokes(Image.new("RGBA", PHOTO.size)))),
        ("soft layer.png", encoded(strokes(Image.new("RGBA", PHOTO.size), zoom=4))),
        ("copy.png", encoded(strokes(PHOTO))),
        ("soft copy.png", encoded(strokes(PHOTO, zoom=4))),
        ("copy.jpg", encoded(strokes(PHOTO), "JPEG", quality=90)),
        ("canvas.jpg", encoded(strokes(Image.new("RGB", PHOTO.size, "white")), "JPEG")),
        ("numbers.png", encoded(strokes(Image.new("L", PHOTO.size), (2, 1)))),
        ("deep numbers.tif", encoded(strokes(Image.new("I", PHOTO.size), (2, 1)), "TIFF")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_scribbles_as_people_draw_them(saved, capsys, name, content):
    photo = saved("in.png", encoded(PHOTO))
    out, scribbles = photo.with_name("out.png"), saved(name, content)
    assert (
        main(
            [
                "segment",
                str(photo),
                str(out),
                "--scribbles",
                str(scribbles),
                "--cutout",
                "--smoothness",
                "3",
            ]
        )
        == 0
    )
    cutout = np.asarray(Image.open(out))
    assert np.array_equal(cutout[..., 0], GREY) and np.mean((cutout[..., 1] == 0) != CLEAN) < 0.02
    assert capsys.readouterr().out.count("label") == 2


def test_transparency_is_seen_and_what_it_hides_is_not(run, saved):
    hidden = np.random.default_rng(0).integers(256, size=CLEAN.shape, dtype=np.uint8)
    picture = np.dstack([hidden, np.where(CLEAN, 0, 255).astype(np.uint8)])
    folder = saved("in.png", encoded(Image.fromarray(picture))).parent
    assert run("segment in.png out.png --n-labels 2")[0] == 0
    assert np.array_equal(np.asarray(Image.open(folder / "out.png"))[..., 0] == 0, CLEAN)
