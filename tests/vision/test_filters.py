import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from samples import DATA, needs, photo, write_files
from scipy import ndimage, signal
from skimage import color, feature, measure
from skimage import filters as their_filters

from polyvec import PolyvecError, filters

RGB = np.asarray(photo("chelsea.png"))[60:217, 100:303]
GREY = np.asarray(Image.fromarray(RGB).convert("L"))
KERNELS = [(3, 3), (1, 5), (4, 2), (15, 16)]


@pytest.mark.parametrize("padding", ["same", "valid", "full"])
@pytest.mark.parametrize("shape", KERNELS)
@pytest.mark.parametrize(("border", "theirs"), [("zeros", "fill"), ("reflect", "symm"), ("wrap", "wrap")])
def test_convolution_is_scipys(shape, padding, border, theirs):
    kernel = np.random.default_rng(0).normal(size=shape)
    got = filters.convolve(RGB, kernel, padding=padding, border=border, stride=(2, 3))
    wanted = signal.convolve2d(RGB[..., 1], kernel, padding, theirs)[::2, ::3]
    assert got.dtype == np.float32
    assert got[..., 1] == pytest.approx(wanted, abs=0.01)


@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize(("padding", "stride"), [("same", 1), (0, 2), (3, 4)])
@pytest.mark.parametrize("shape", KERNELS)
def test_and_without_the_flip_pytorchs(shape, padding, stride):
    kernel, picture = np.random.default_rng(0).normal(size=shape), GREY / 255
    wanted = torch.conv2d(
        *(torch.tensor(own)[None, None] for own in (picture, kernel)), None, stride, padding
    )
    got = filters.convolve(picture, kernel, padding=padding, stride=stride, flip=False)
    assert got == pytest.approx(wanted[0, 0].numpy())


@pytest.mark.parametrize("size", [1, 4, 301])
@pytest.mark.parametrize("padding", ["same", "valid", "full"])
def test_one_dimension_is_numpys(size, padding):
    wave, kernel = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(size) - 2
    wanted = np.convolve(wave[:, 1], kernel, padding)[::3]
    assert filters.convolve(wave[:, 1], kernel, padding=padding, stride=3) == pytest.approx(wanted)
    assert filters.convolve(wave, kernel, padding=padding, stride=3)[:, 1] == pytest.approx(wanted)


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.uint16, np.int16, np.int32, np.uint32, np.int64])
def test_integers_stop_at_their_ends_and_never_wrap(kind):
    least, most = np.iinfo(kind).min, np.iinfo(kind).max
    step = np.repeat(np.array([[least, most]], kind), 40, 1).repeat(80, 0)
    for result in (
        filters.gain(step, 3),
        filters.sharpen(step, 5),
        filters.pool(step, 20, stride=1, mode="mean"),
    ):
        assert result.dtype == kind
        assert (np.diff(result.astype(float)) >= 0).all()
        assert (result[0, 0], result[0, -1]) == pytest.approx((least, most), rel=1e-6)
    for size in (3, 301):
        assert filters.box_blur(np.full((400, 400), most, kind), size) == pytest.approx(most, rel=1e-6)
    assert filters.sobel(step).max() == pytest.approx(4 * (float(most) - least))
    assert filters.convolve(step, [[-1, 1]]).min() == pytest.approx(float(least) - most)


@pytest.mark.parametrize("picture", [RGB, GREY[..., None], GREY[::2, ::-1] / 255, GREY > 99, RGB[:1, :1]])
def test_everyday_filters_are_scipys_for_any_layout(picture):
    exact, rounding = picture.astype(float), 0.5001 * (picture.dtype.kind != "f") + 1e-9
    blurred = ndimage.uniform_filter(exact, 3, axes=(0, 1))
    assert np.abs(filters.box_blur(picture) - blurred).max() <= rounding
    sharp = 3 * exact - 2 * blurred
    sharp = sharp if picture.dtype.kind == "f" else sharp.clip(0, 1 if picture.dtype == bool else 255)
    assert np.abs(filters.sharpen(picture, 2) - sharp).max() <= rounding
    assert np.array_equal(
        filters.shift(picture, 3, -2), ndimage.shift(picture, (-2, 3, 0)[: picture.ndim], order=0)
    )
    down, across = (
        ndimage.correlate1d(ndimage.correlate1d(exact, [-1, 0, 1], axis), [1, 2, 1], 1 - axis)
        for axis in (0, 1)
    )
    found = filters.sobel(picture) * np.exp(1j * filters.sobel_orientation(picture))
    assert np.abs(found - (across + 1j * down)).max() < 1e-3


def test_pooling():
    assert np.array_equal(filters.pool(RGB, 4), measure.block_reduce(RGB[:156, :200], (4, 4, 1), np.max))
    wanted = torch.nn.functional.avg_pool2d(torch.tensor(GREY / 255)[None], 3, 2)[0]
    assert filters.pool(GREY / 255, 3, stride=2, mode="mean") == pytest.approx(wanted.numpy())


PICTURES = {
    "grey": GREY,
    "rgb": RGB,
    "float grey": color.rgb2gray(RGB),
    "float rgb": RGB / 255,
    "float32 rgb": np.float32(RGB / 255),
    "16 bits": GREY.astype(np.uint16) * 257,
    "two levels": (GREY > 120)[::-1],
    "flat": np.full((30, 30), 7),
}


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize(
    ("orientations", "cell", "block", "norm"),
    [(9, 8, 3, "L2-Hys"), (8, 5, 2, "L1"), (12, 7, 1, "L1-sqrt"), (7, 4, 2, "L2"), (1, 16, 1, "L2")],
)
@pytest.mark.parametrize("by_numpy", [0, np.inf])
def test_hog_is_scikit_images(name, orientations, cell, block, norm, by_numpy, monkeypatch):
    monkeypatch.setattr("polyvec.vision.hog.WORTH_A_KERNEL", by_numpy)
    monkeypatch.setattr("polyvec.vision.hog.PIXELS_AT_ONCE", 5000)
    picture = PICTURES[name]
    axis = -1 if picture.ndim == 3 else None
    wanted = feature.hog(
        picture, orientations, (cell, cell), (block, block), norm, feature_vector=False, channel_axis=axis
    )
    got = filters.hog(picture, orientations, cell, block, norm=norm)
    assert got.shape == wanted.shape
    assert np.abs(got - wanted).max() < 1e-5


def test_the_drawing_of_hog_runs_along_the_edges():
    stripes = np.tile(np.arange(67) // 4 % 2 * 255, (35, 1))
    drawing = filters.draw_hog(stripes, 18)
    assert drawing.shape == stripes.shape
    assert drawing[9:15, 11:13].mean() > 2 * drawing[11:13, 9:15].mean()


@pytest.mark.parametrize("orientations", [1, 4, 5])
@pytest.mark.parametrize("picture", [GREY[:60, :70], GREY[:9, :30]])
def test_gabor_is_scikit_images(picture, orientations):
    bank = filters.gabor_bank(picture, (0.1, 0.4), orientations, bandwidth=1.5)
    for (band, turn), _ in np.ndenumerate(bank[..., 0, 0]):
        real, imaginary = their_filters.gabor(
            picture / 255, (0.1, 0.4)[band], turn * np.pi / orientations, 1.5
        )
        assert np.abs(bank[band, turn] / 255 - (real + 1j * imaginary)).max() < 1e-6


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_flow_finds_a_known_shift(scale):
    flow = filters.optical_flow(RGB[10:-10, 10:-10] * scale, RGB[12:-8, 7:-13] * scale)
    assert np.abs(flow - [3, -2]).mean() < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (900, 5), (40, 3000), (1500, 1100)])
def test_still_frames_of_any_shape_have_no_flow(shape):
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.abs(filters.optical_flow(frame, frame)).max() < 0.01


def test_flow_on_rubberwhale():
    with tarfile.open(needs(DATA / "video/middlebury-rubberwhale.tar.gz")) as tar:
        tar.extractall(filter="data")
    first, second = (Image.open(next(Path().rglob(f"frame{n}.png"))) for n in (10, 11))
    truth = np.fromfile(next(Path().rglob("*.flo")), np.float32)[3:].reshape(388, 584, 2)
    errors = np.linalg.norm(filters.optical_flow(first, second) - truth.clip(-1e3, 1e3), axis=2)
    assert errors[np.abs(truth).max(2) < 1e9].mean() < 0.3


def test_the_colour_wheel():
    right, still, slow, down, left = filters.draw_flow([[[2, 0], [0, 0], [1, 0], [0, 2], [-2, 0]]])[
        0
    ].tolist()
    assert (right, still, slow) == ([255, 0, 0], [255] * 3, [255, 128, 128])
    assert (down, left) == (pytest.approx([255, 229, 0], abs=2), pytest.approx([0, 209, 255], abs=2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: filters.sobel(np.zeros((0, 3), np.uint8)), "A picture is"),
        (lambda: filters.box_blur("cat.jpg"), "an array of real numbers"),
        (lambda: filters.box_blur(RGB, 0), "at least 1"),
        (lambda: filters.convolve(RGB, [1, 2]), "For a picture"),
        (lambda: filters.convolve(GREY[:2], np.ones((3, 3)), padding="valid"), "larger than"),
        (lambda: filters.hog(GREY[:20]), "smaller than one block"),
        (lambda: filters.hog(GREY * np.nan), "not finite"),
        (lambda: filters.gabor_bank(GREY, [8]), "cycles a pixel"),
        (lambda: filters.optical_flow(GREY, GREY.T), "one size"),
    ],
)
def test_wrong_input_is_named(call, message):
    with pytest.raises(PolyvecError, match=message):
        call()


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["box", "--size", 5], lambda: filters.box_blur(RGB, 5)),
        (["shift", "--right", -4], lambda: filters.shift(RGB, -4)),
        (["gain"], lambda: np.minimum(RGB * 2.0, 255)),
        (["sharpen"], lambda: filters.sharpen(RGB)),
        (["pool", "--mode", "mean"], lambda: filters.pool(RGB, mode="mean")),
        (["hog"], lambda: filters.draw_hog(RGB)),
        (
            ["convolve", "--kernel", "-0 0 0; 0, 2/2, 0; 0 0 0", "--stride", 2, "--padding", 1],
            lambda: RGB[::2, ::2],
        ),
    ],
)
def test_the_command_writes_what_the_function_gives(command, arguments, wanted):
    Image.fromarray(RGB).save("in.png")
    command("filter", arguments[0], "in.png", "-o", "out.PNG", *arguments[1:])
    assert np.array_equal(Image.open("out.PNG"), wanted())


def test_measurements_are_drawn_or_written_exactly(command):
    Image.fromarray(GREY).save("a.png")
    Image.fromarray(np.roll(GREY, 2, 1)).save("b.png")
    for arguments, shape in [
        (["sobel", "a.png"], GREY.shape),
        (["sobel", "a.png", "--orientation"], (*GREY.shape, 2)),
        (["gabor", "a.png", "--frequency", 0.2], (1, 4, *GREY.shape)),
        (["flow", "a.png", "b.png"], (*GREY.shape, 2)),
    ]:
        command("filter", *arguments, "-o", "out.npy")
        command("filter", *arguments, "-o", "out.jpg")
        assert np.load("out.npy").shape == shape
        assert np.asarray(Image.open("out.jpg")).std() > 10
    assert np.median(np.load("out.npy")[..., 0]) == pytest.approx(2, abs=0.05)
    assert "one of the inputs" in command("filter", "flow", "a.png", "b.png", "-o", "b.png", status=1)
    assert "not rows of equal length" in command(
        "filter", "convolve", "a.png", "-o", "c.png", "--kernel", "1 2;3", status=2
    )


def test_a_folder_keeps_its_tree_and_lists_what_it_skipped(command):
    Image.fromarray(RGB).save("a.png")
    png = Path("a.png").read_bytes()
    write_files(Path("in"), {"a.png": png, "sub/a.PNG": png, "cut.png": png[:999], "notes.txt": "words"})
    for _ in range(2):
        said = command("filter", "sobel", "in", "-o", "in/edges")
        assert "Filtered 2 pictures" in said
        assert "Skipped 2 files" in said
    assert sorted(path.name for path in Path("in/edges").rglob("*.png")) == ["a.PNG.png", "a.png.png"]


@pytest.mark.parametrize("size", [3, 7])
def test_a_nan_stays_within_the_box(size):
    picture = np.ones((60, 60), np.float32)
    picture[9, 9] = np.nan
    assert np.isnan(filters.box_blur(picture, size)).sum() == size**2


@pytest.mark.parametrize("output", ["out.png", "out.tif"])
def test_sixteen_bits_stay_sixteen_and_upright(command, output):
    deep, exif = GREY.astype(np.uint16) + 300, Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(deep).save("in.png", exif=exif)
    command("filter", "convolve", "in.png", "--kernel", "1", "-o", output)
    assert np.array_equal(Image.open(output), np.rot90(deep, -1))
