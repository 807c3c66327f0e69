"""Telling a picture of print from other pictures, and making it look scanned."""

import cv2
import numpy as np
from PIL import Image

LONGEST = 4200  # pixels along a page
GLANCE = 1000  # and along a picture in which lines are looked for
SMALLEST = 32
LEAST_LINES = 3


def grey_of(picture: Image.Image, side: int) -> np.ndarray:
    """Dark on light, whichever the picture is."""
    grey = np.asarray(picture.convert("L"))
    if (scale := side / max(grey.shape)) < 1:
        grey = cv2.resize(
            grey, [max(1, round(own * scale)) for own in grey.shape[::-1]], interpolation=cv2.INTER_AREA
        )
    height, width = grey.shape
    middle = grey[height // 4 : height - height // 4 : 3, width // 4 : width - width // 4 : 3]
    return 255 - grey if np.median(middle) < min(100, middle.mean() - 2) else grey


def paper_of(grey: np.ndarray) -> np.ndarray:
    """The brightness that it would have without its ink."""
    scale = min(1, 250 / min(grey.shape))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.resize(
        cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)), (3, 3)),
        grey.shape[::-1],
    )


def line_angles(grey: np.ndarray) -> list[float]:
    """The slopes, in degrees, of what look like lines of print: rows of small marks on even paper."""
    shade = cv2.divide(grey, paper := paper_of(grey), scale=255)
    marks, found = (shade < 200).view(np.uint8), []
    for outline in cv2.findContours(
        cv2.dilate(marks, np.ones((1, 11), np.uint8)), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )[0]:
        if len(outline) < 16:
            continue
        centre, (length, height), angle = cv2.minAreaRect(outline)
        if length < height:
            length, height, angle = height, length, angle - 90
        angle = (angle + 90) % 180 - 90
        if not (4 <= height <= 60 and length > max(60, 6 * height) and abs(angle) < 15):
            continue
        along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        middle = np.linspace(-length / 2, length / 2, int(length))[:, None] * along + centre
        beside = np.array([-along[1], along[0]]) * (height / 2 + 1.5)
        inside, above, below = (
            tuple((middle + own).astype(int).clip(0, np.array(grey.shape[::-1]) - 1).T[::-1])
            for own in (0, -beside, beside)
        )
        is_clear = min(np.mean(shade[own] > 225) for own in (above, below)) > 0.9
        if (
            is_clear
            and np.count_nonzero(np.diff(marks[inside])) > max(12, length / height)
            and paper[inside].mean() > 80
        ):
            found.append(angle)
    return found


def looks_printed(picture: Image.Image) -> bool:
    """Whether a picture is worth reading, upright or on its side. This takes a hundredth of the time."""
    grey = grey_of(picture, GLANCE)
    return min(grey.shape) >= SMALLEST and any(
        len(line_angles(np.ascontiguousarray(own))) >= LEAST_LINES for own in (grey, grey.T)
    )


def flattened(picture: Image.Image) -> np.ndarray:
    """Evenly lit and level, as a photographed page is not."""
    grey, glance = grey_of(picture, LONGEST), grey_of(picture, GLANCE)
    if min(glance.shape) < SMALLEST:
        return grey
    angles, sideways = (line_angles(np.ascontiguousarray(own)) for own in (glance, np.rot90(glance)))
    if len(sideways) > 2 * len(angles):
        grey, angles = np.ascontiguousarray(np.rot90(grey)), sideways
    page = Image.fromarray(cv2.divide(grey, paper_of(grey), scale=255))
    if max(page.size) < 1500:  # Tesseract wants letters of twenty pixels or so
        page = page.resize((2 * page.width, 2 * page.height), Image.Resampling.BICUBIC)
    angle = float(np.median(angles or [0]))
    return np.asarray(
        page.rotate(angle, Image.Resampling.BILINEAR, True, fillcolor=255) if abs(angle) > 0.5 else page
    )
