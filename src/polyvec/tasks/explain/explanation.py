"""An explanation's parts, and its page or picture."""

import base64
import io
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from polyvec.core.errors import UsageError
from polyvec.core.saving import write_text
from polyvec.read.text import well_formed

FOR, AGAINST = (230, 97, 1), (44, 123, 182)  # orange and blue, which colour-blind eyes also tell apart
TITLES = {
    "words": "Words: orange speaks for it, blue against",
    "attention": "Attention",
    "seconds": "Seconds: the label's chance in each",
    "modalities": "Each input's share of the evidence",
    "neighbours": "Nearest training rows",
}


@dataclass
class Explanation:
    label: Any  # or a search's query
    score: float
    chances: dict[str, float] = field(default_factory=dict)  # of the likeliest labels
    words: list[tuple[str, float]] = field(default_factory=list)  # the fall in log-odds without each
    attention: list[tuple[str, float]] = field(default_factory=list)
    picture: np.ndarray | None = field(default=None, repr=False)
    maps: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # by method, over the whole picture
    sheets: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # of filters and feature maps
    seconds: list[tuple[float, float]] = field(default_factory=list)
    modalities: dict[str, float] = field(default_factory=dict)
    neighbours: list[dict[str, Any]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        found = {
            name: value for name, value in vars(self).items() if name not in ("picture", "sheets", "maps")
        }
        found["maps"] = {name: own.round(4).tolist() for name, own in self.maps.items() if own.size <= 256}
        return {name: value for name, value in found.items() if value or name in ("label", "score")}

    def pictures(self) -> dict[str, Image.Image]:
        overlays = {
            name: overlay(self.picture, heat) for name, heat in self.maps.items() if self.picture is not None
        }
        original = {} if self.picture is None else {"Input": enlarged(self.picture)}
        return original | overlays | {name: enlarged(sheet) for name, sheet in self.sheets.items()}

    def _repr_html_(self) -> str:
        import jinja2

        template = jinja2.Template(
            files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True
        )
        texts = {TITLES[name]: tinted(own) for name in ("words", "attention") if (own := getattr(self, name))}
        pictures = {name: data_address(picture) for name, picture in self.pictures().items()}
        return template.render(found=self, texts=texts, pictures=pictures, titles=TITLES)

    def save(self, path: str | Path) -> None:
        """Write one .html page that needs no other file, or a .png."""
        path = Path(path).expanduser()
        check_form(path)
        if path.suffix.lower() == ".png":
            from polyvec.tasks.explain.figure import draw

            return draw(self, path)
        write_text(path, well_formed(self._repr_html_()))


def data_address(picture: Image.Image) -> str:
    picture.save(content := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()


def check_form(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".png"):
        raise UsageError(f"An explanation is an .html or .png file, not {path.name}.")


def tinted(words: list[tuple[str, float]]) -> list[tuple[str, float, tuple[int, ...], float]]:
    """Each word with its weight, colour and strength."""
    most = max(abs(weight) for _, weight in words) or 1
    return [
        (word, weight, FOR if weight > 0 else AGAINST, 0.75 * abs(weight) / most) for word, weight in words
    ]


def enlarged(pixels: np.ndarray) -> Image.Image:
    factor = max(1, 336 // max(pixels.shape[:2]))
    return Image.fromarray(pixels.repeat(factor, 0).repeat(factor, 1)).convert("RGB")


def overlay(pixels: np.ndarray, heat: np.ndarray) -> Image.Image:
    base = enlarged(pixels).convert("L")
    smooth = Image.fromarray(heat.astype(np.float32)).resize(base.size, Image.Resampling.BILINEAR)
    strength = (np.asarray(smooth) / (np.quantile(np.abs(heat), 0.995) or 1)).clip(-1, 1)[..., None]
    alpha, colour = 0.75 * np.abs(strength), np.where(strength > 0, FOR, AGAINST)
    return Image.fromarray((np.asarray(base)[..., None] * (1 - alpha) + colour * alpha).astype(np.uint8))
