"""Volumes, resolution and colour profiles through the commands, read back by tifffile and Pillow."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image, ImageCms

from mrfnb.cli import main

INSIDE = np.stack([np.pad(np.ones((12, 14), bool), [(4 + k, 8 - k), (8, 8)]) for k in range(3)])
STACK = np.random.default_rng(0).normal(70 + 110 * INSIDE, 20).clip(0, 255).astype(np.uint8)
COLOUR = np.stack([STACK, STACK // 2, 255 - STACK], axis=-1)
PAGE = Image.fromarray(STACK[0])
COMMANDS = ["denoise {} {}", "segment {} {} --n-labels 2", "segment {} {} --n-labels 2 --cutout"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), capsys.readouterr().err)


def save_pages(name, pages, **options):
    first, *others = map(Image.fromarray, pages)
    first.save(name, save_all=True, append_images=others, **options)


def exif(**tags):
    found = Image.Exif()
    found.update({getattr(Image.ExifTags.Base, name): value for name, value in tags.items()})
    return found


@pytest.mark.parametrize("stack", [STACK, STACK * np.uint16(257), STACK / np.float32(9), COLOUR])
def test_a_volume_is_written_back_whole(run, stack):
    save_pages("in.tif", stack, compression="tiff_lzw", dpi=(300, 150))
    assert run("denoise in.tif out.tif") == run("segment in.tif map.tif --n-labels 2") == (0, "")
    out = tifffile.imread("out.tif")
    assert (out.shape, out.dtype) == (stack.shape, stack.dtype)
    for found in out.reshape(*INSIDE.shape, -1)[..., 0], tifffile.imread("map.tif")[..., 0]:
        assert np.mean((found > found.mean()) != INSIDE) < 0.01
    with tifffile.TiffFile("out.tif") as tiff:
        assert [page.resolution for page in tiff.pages] == [(300, 150)] * 3


def test_a_missing_page_is_filled_from_the_pages_beside_it(run):
    stack = np.float32(100 * INSIDE[[0] * 3])
    stack[1] = np.nan
    save_pages("in.tif", stack)
    assert run("denoise in.tif out.tif --method graph_cut")[0] == 0
    assert np.mean(tifffile.imread("out.tif")[1] != stack[0]) < 0.01


@pytest.mark.parametrize("backdrop", ["canvas", "copy", "layer"])
def test_strokes_on_one_page_cut_out_the_volume(run, backdrop):
    strokes = np.zeros((*STACK.shape, 4), np.uint8)
    strokes[..., :3] = STACK[..., None] * (backdrop == "copy")
    strokes[..., 3] = 255 * (backdrop != "layer")
    strokes[1, 9:12, 10:20], strokes[1, :3] = (255, 0, 0, 255), (0, 0, 255, 255)
    save_pages("in.tif", STACK), save_pages("marks.tif", strokes)
    assert run("segment in.tif out.tif --scribbles marks.tif --cutout") == (0, "")
    out = tifffile.imread("out.tif")
    assert np.array_equal(out[..., 0], STACK) and np.mean((out[..., 1] > 0) != INSIDE) < 0.01


@pytest.mark.parametrize(
    "line, cause",
    [
        ("denoise in.tif out.png", "PNG cannot hold a volume of 3 pages"),
        ("segment in.tif out.png --n-labels 2", "PNG cannot hold a volume"),
        ("segment in.tif out.tif --scribbles page.png", "the picture is 3 pages of 30×24"),
        ("denoise sizes.tif out.tif", "page 2 has 30×9 pixels"),
        ("denoise depths.tif out.tif", "pixels of uint16"),
        ("denoise film.gif out.tif", "animation"),
        ("denoise film.png out.tif", "animation"),
        ("denoise channels.tif out.tif", "channels"),
        ("denoise times.tif out.tif", "times"),
        ("denoise packed.tif out.tif", "states 3 pages"),
        ("denoise cut.tif out.tif", "damaged"),
    ],
)
def test_what_is_not_a_volume_is_refused_before_the_work(run, tmp_path, monkeypatch, line, cause):
    for name in "in.tif", "film.gif", "film.png":
        save_pages(name, STACK)
    PAGE.save("page.png")
    save_pages("sizes.tif", [STACK[0], STACK[1, :9]])
    save_pages("depths.tif", [STACK[0], STACK[1].astype(np.uint16)])
    tifffile.imwrite("channels.tif", STACK[:2], imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite("times.tif", np.stack([STACK] * 2), ome=True, metadata={"axes": "TZYX"})
    tifffile.imwrite("packed.tif", STACK, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    tifffile.imwrite("cut.tif", STACK, photometric="minisblack")
    (tmp_path / "cut.tif").write_bytes((tmp_path / "cut.tif").read_bytes()[:1500])
    for command in "denoise", "segment":
        monkeypatch.setattr(f"mrfnb.cli.{command}.{command}", None)
    status, err = run(line)
    assert status == 2 and cause in err and not list(tmp_path.glob("out.*"))


def test_thumbnails_are_not_pages(run):
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(STACK[0]), tiff.write(STACK[0, ::4, ::4], subfiletype=1)
    save_pages("in.mpo", [STACK[0], STACK[0, ::4, ::4]])
    for name in "in.tif", "in.mpo":
        assert run(f"denoise {name} out.png") == (0, "") and Image.open("out.png").size == PAGE.size


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("source, target", [("tif", "png"), ("png", "tif"), ("jpg", "tif")])
def test_resolution_is_kept(run, command, source, target):
    PAGE.save(f"in.{source}", dpi=(300, 150))
    assert run(command.format(f"in.{source}", f"out.{target}")) == (0, "")
    assert_allclose(np.array(Image.open(f"out.{target}").info["dpi"], float), (300, 150), atol=0.02)


@pytest.mark.parametrize(
    "name, options, dpi",
    [
        ("in.tif", {"resolution": 100, "resolution_unit": 3}, (254, 254)),
        ("in.jpg", {"exif": exif(XResolution=300, YResolution=150)}, (300, 150)),
        ("in.jpg", {"dpi": (300, 150), "exif": exif(Orientation=6)}, (150, 300)),
        ("in.tif", {"dpi": (300, 150), "exif": exif(Orientation=6)}, (150, 300)),
        ("in.jpg", {"exif": exif(Orientation=1)}, None),
        ("in.tif", {}, None),
        ("in.png", {}, None),
    ],
)
def test_resolution_is_what_the_file_states(run, name, options, dpi):
    PAGE.save(name, **options)
    for suffix in "jpg", "bmp", "tif":
        assert run(f"denoise {name} out.{suffix}") == (0, "")
    assert Image.open("out.jpg").info.get("dpi") == dpi
    assert_allclose(Image.open("out.bmp").info.get("dpi", 0), dpi or 0, atol=0.02)
    assert (Image.ExifTags.Base.XResolution in Image.open("out.tif").tag_v2) == bool(dpi)


@pytest.mark.parametrize("command", COMMANDS[:2])
def test_imagej_calibration_is_kept(run, command):
    tags = {"axes": "ZYX", "unit": "um", "spacing": 2.5}
    tifffile.imwrite("in.tif", STACK, imagej=True, resolution=(4, 8), metadata=tags)
    assert run(command.format("in.tif", "out.tif")) == (0, "")
    with tifffile.TiffFile("out.tif") as tiff:
        assert tiff.imagej_metadata.items() >= {"unit": "um", "spacing": 2.5, "slices": 3}.items()
        assert tiff.pages[0].resolution == (4, 8)


def test_a_profile_is_kept_where_it_applies_and_a_loss_is_told(run):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(COLOUR[0]).save("in.png", icc_profile=profile, dpi=(300, 300))
    for name in "out.png", "out.tif", "out.jpg":
        assert run(f"denoise in.png {name}") == (0, "")
        assert Image.open(name).info["icc_profile"] == profile
    status, err = run("denoise in.png out.gif")
    assert status == 0 and "profile is left out" in err and "resolution is left out" in err
    PAGE.convert("RGB").save("grey.png", icc_profile=profile)
    assert "profile is left out" in run("denoise grey.png out.png")[1]
    assert "icc_profile" not in Image.open("out.png").info
    tifffile.imwrite("deep.tif", COLOUR[0] * np.uint16(257))
    assert "read at 8 bits" in run("denoise deep.tif out.tif")[1]
