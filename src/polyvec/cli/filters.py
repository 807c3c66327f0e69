"""The `filter` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from polyvec.cli import show
from polyvec.cli.options import Flag, Json
from polyvec.core.progress import count

filters = App(name="filter", help="Filter a picture, or a folder of pictures.", sort_key=19)

Image = Annotated[Path, Parameter(help="A picture, or a folder of them.")]
Output = Annotated[
    Path, Parameter(alias="-o", help="A picture, a .npy of the exact numbers, or for a folder a folder.")
]
Side = Annotated[int, Parameter(help="The square's side, in pixels.")]
Orientations = Annotated[int, Parameter(help="How many directions to tell apart.")]


def library() -> Any:
    from polyvec import filters

    return filters


def files() -> Any:
    from polyvec.vision import filter_files

    return filter_files


def run(image: Path, output: Path, json: bool, apply: Any, draw: Any = None, *others: Path) -> None:
    from polyvec.read.files import expect_files

    expect_files(image)  # its decoder starts while OpenCV loads
    with show.progress_bar("Filtering") as progress:
        done = files().filter_files(image, output, apply, draw, progress, *others)
    if json:
        return show.json_line(asdict(done))
    show.say(f"Filtered {count(done.pictures, 'picture')} to {output}.")
    show.problems("Skipped", done.skipped.items(), show.MOST_LISTED)


@filters.command(sort_key=1)
def convolve(
    image: Image,
    /,
    *,
    output: Output,
    kernel: Annotated[str, Parameter(allow_leading_hyphen=True)],
    stride: int = 1,
    padding: Literal["same", "valid", "full"] | int = "same",
    border: Literal["zeros", "reflect", "edge", "wrap"] = "zeros",
    flip: Annotated[bool, Parameter(negative="--no-flip")] = True,
    json: Json = False,
) -> None:
    """Convolve with any kernel. Unless its numbers add up to one, the picture is stretched to fit.

    Parameters
    ----------
    kernel
        Rows between semicolons, as in "1 0 -1; 2 0 -2; 1 0 -1", or one row as in "1/3 1/3 1/3".
    stride
        Keep one result in so many, along each side.
    padding
        A number of pixels on each side, or same (the picture's size), valid (none) or full.
    border
        What the padding holds.
    flip
        Turn the kernel round, as mathematics does and neural networks do not.
    """
    weights, options = files().read_kernel(kernel), {"stride": stride, "padding": padding, "border": border}
    draw = None if abs(weights.sum() - 1) < 0.02 else files().stretched
    run(image, output, json, lambda pixels: library().convolve(pixels, weights, flip=flip, **options), draw)


@filters.command(sort_key=2)
def box(image: Image, /, *, output: Output, size: Side = 3, json: Json = False) -> None:
    """Blur, by the mean of a square."""
    run(image, output, json, lambda pixels: library().box_blur(pixels, size))


@filters.command(sort_key=3)
def shift(
    image: Image,
    /,
    *,
    output: Output,
    right: Annotated[int, Parameter(help="Pixels to the right.")] = 1,
    down: Annotated[int, Parameter(help="Pixels down.")] = 0,
    json: Json = False,
) -> None:
    """Move by whole pixels, which may be negative."""
    run(image, output, json, lambda pixels: library().shift(pixels, right, down))


@filters.command(sort_key=4)
def gain(
    image: Image,
    /,
    *,
    output: Output,
    factor: Annotated[float, Parameter(help="What each level is multiplied by.")] = 2.0,
    bias: Annotated[float, Parameter(help="What is then added to it.")] = 0.0,
    json: Json = False,
) -> None:
    """Multiply by a factor and add a bias, stopping at black and white."""
    run(image, output, json, lambda pixels: library().gain(pixels, factor, bias))


@filters.command(sort_key=5)
def sharpen(
    image: Image,
    /,
    *,
    output: Output,
    amount: Annotated[float, Parameter(help="How much of the difference to add.")] = 1.0,
    json: Json = False,
) -> None:
    """Add an amount of the picture's difference from its blur."""
    run(image, output, json, lambda pixels: library().sharpen(pixels, amount))


@filters.command(sort_key=6)
def sobel(image: Image, /, *, output: Output, orientation: Flag = False, json: Json = False) -> None:
    """Find edges in the picture's brightness.

    Parameters
    ----------
    orientation
        Add their direction: as a colour, or in a .npy as radians beside the strength.
    """
    run(image, output, json, lambda pixels: files().edges(pixels, orientation), files().draw_edges)


@filters.command(sort_key=7)
def gabor(
    image: Image,
    /,
    *,
    output: Output,
    frequency: Annotated[tuple[float, ...], Parameter(help="Cycles a pixel; repeat it for several.")] = (
        0.1,
        0.25,
    ),
    orientations: Orientations = 4,
    json: Json = False,
) -> None:
    """Show a bank of Gabor filters: a row for each frequency, and a column for each direction."""
    run(
        image,
        output,
        json,
        lambda pixels: library().gabor_bank(pixels, frequency, orientations),
        lambda bank: files().sheet(bank),
    )


@filters.command(sort_key=8)
def pool(
    image: Image,
    /,
    *,
    output: Output,
    mode: Annotated[Literal["max", "mean"], Parameter(help="What to keep of a square.")] = "max",
    size: Side = 2,
    stride: Annotated[int | None, Parameter(help="Pixels between squares; by default, their side.")] = None,
    json: Json = False,
) -> None:
    """Shrink, by the greatest or mean value of each square."""
    run(image, output, json, lambda pixels: library().pool(pixels, size, stride=stride, mode=mode))


@filters.command(sort_key=9)
def hog(
    image: Image,
    /,
    *,
    output: Output,
    orientations: Orientations = 9,
    cell: Annotated[int, Parameter(help="A cell's side, in pixels.")] = 8,
    json: Json = False,
) -> None:
    """Draw the cells of a histogram of oriented gradients. A .npy gets its normalised blocks."""
    method = "hog" if output.suffix.lower() == ".npy" else "draw_hog"
    run(image, output, json, lambda pixels: getattr(library(), method)(pixels, orientations, cell))


@filters.command(sort_key=10)
def flow(
    first: Annotated[Path, Parameter(help="The earlier frame.")],
    second: Annotated[Path, Parameter(help="The later frame, of the same size.")],
    /,
    *,
    output: Output,
    json: Json = False,
) -> None:
    """Show the motion between two frames: hue is direction (right is red), and white is still."""
    later = files().read_pixels(second)
    run(
        first, output, json, lambda pixels: library().optical_flow(pixels, later), library().draw_flow, second
    )
