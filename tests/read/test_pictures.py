import struct
import tarfile
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms
from samples import DATA, needs, photo

from polyvec import UnreadableFile
from polyvec.core.errors import UsageError
from polyvec.read.examples import content_key
from polyvec.read.files import read_file
from polyvec.read.scenes import picture_inputs


def shown(path):
    [item] = read_file(Path(path))
    assert item.content.mode == "RGB"
    return np.asarray(item.content, np.float32)


def unpack(name):
    with tarfile.open(needs(DATA / "formats" / name)) as archive:
        archive.extractall(".", filter="data")


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "gif", "tiff", "heic", "avif", "bmp", "ppm"])
def test_each_format_gives_the_picture(extension):
    cat = photo("chelsea.png")
    pillow_heif.register_heif_opener()
    cat.save(f"cat.{extension}")
    assert np.abs(shown(f"cat.{extension}") - np.asarray(cat)).mean() < 6


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tiff"])
def test_exif_rotation_is_applied(extension):
    cat, exif = photo("chelsea.png"), Image.Exif()
    exif[0x0112] = 6
    cat.rotate(90, expand=True).save(f"cat.{extension}", exif=exif)
    assert np.abs(shown(f"cat.{extension}") - np.asarray(cat)).mean() < 6


def test_all_eight_orientations_come_out_alike():
    unpack("exif-orientation.tar")
    first, *others = map(shown, sorted(Path().glob("*.jpg")))
    assert len(others) == 7
    assert all(np.abs(other - first).mean() < 16 for other in others)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_lies_under_transparent_pixels_is_not_seen(mode):
    picture = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    picture.putpixel((0, 0), (0, 0, 0, 255))
    picture.convert(mode).save("logo.png")
    assert shown("logo.png")[[0, 4], [0, 4], 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [([16448, 32896, 49344], [64, 128, 192]), ([300, 400, 700], [0, 64, 255])],
    ids=["the full range is scaled", "a dark sliver is stretched"],
)
@pytest.mark.parametrize("extension", ["png", "tiff"])
def test_sixteen_bit_grey(stored, expected, extension):
    Image.fromarray(np.array([stored], np.uint16)).save(f"scan.{extension}")
    assert shown(f"scan.{extension}")[0, :, 0].tolist() == expected


def test_cmyk_has_its_colours():
    folder = needs(DATA / "formats")
    assert np.abs(shown(folder / "cmyk.jpg") - shown(folder / "cmyk-as-rgb.jpg")).mean() < 8


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = ord("b"), ord("r")
    swapped = bytes(profile).replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    for icc, expected in ((swapped, [0, 0, 255]), (b"nonsense", [255, 0, 0])):
        Image.new("RGB", (4, 4), "red").save("red.png", icc_profile=icc)
        assert shown("red.png")[0, 0] == pytest.approx(expected, abs=3)


def test_every_png_of_the_suite_is_read():
    unpack("pngsuite.tar.gz")
    paths = sorted(Path().glob("*.png"))
    assert len(paths) == 161
    assert all(shown(path).std() > 0 for path in paths if not path.name.startswith("s0"))


def test_a_phone_photo_is_upright():
    assert shown(needs(DATA / "formats/phone.heic")).shape == (4032, 3024, 3)


def test_pages_and_animations_give_several_pictures():
    red, green, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "green", "blue"))
    red.save("pages.tif", save_all=True, append_images=[green, blue])
    assert [(item.page, item.content.getpixel((0, 0))[2]) for item in read_file(Path("pages.tif"))] == [
        (1, 0),
        (2, 0),
        (3, 255),
    ]
    red.save("moving.gif", save_all=True, append_images=[green, blue], duration=[2000, 500, 500])
    assert [item.start_seconds for item in read_file(Path("moving.gif"))] == [0, 2]


def test_a_truncated_or_enormous_picture_is_refused():
    photo("coffee.png").save("cup.jpg")
    Path("half.jpg").write_bytes(Path("cup.jpg").read_bytes()[:9000])
    with pytest.raises(UnreadableFile, match="truncated"):
        shown("half.jpg")
    Path("vast.bmp").write_bytes(struct.pack("<2s8xIIiiHH24x", b"BM", 54, 40, 30_000, 20_000, 1, 24))
    with pytest.raises(UnreadableFile, match="more than 500 megapixels"):
        shown("vast.bmp")


def test_large_pictures_with_the_same_margin_are_not_copies():
    for name, colour in (("a.tif", "red"), ("b.tif", "blue"), ("c.tif", "red")):
        (page := Image.new("RGB", (1000, 1000), "white")).paste(colour, (0, 600, 1000, 700))
        page.save(name)
    a, b, c = (content_key(Path(f"{own}.tif")) for own in "abc")
    assert a == c != b


@pytest.mark.parametrize("given", [None, 3])
def test_what_is_neither_a_picture_nor_a_list_is_refused(given):
    with pytest.raises(UsageError, match="Give a picture"):
        picture_inputs(given)
