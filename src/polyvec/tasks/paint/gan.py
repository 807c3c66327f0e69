"""Learning to make pictures like some, with a GAN."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from polyvec.core.errors import PolyvecError, UnreadableFile, UsageError
from polyvec.core.parallel import batches
from polyvec.core.progress import Progress, silent
from polyvec.nets.backbone import as_picture, as_tensor
from polyvec.nets.trainable.adversarial import LATENT, Players
from polyvec.nets.trainable.loop import Habits, seeded
from polyvec.read.collection import report_skipped
from polyvec.read.examples import content_key
from polyvec.read.scenes import picture_inputs, scenes_of
from polyvec.tasks.holding import held_out
from polyvec.tasks.output_guard import Guard, is_ours
from polyvec.tasks.paint.settings import GanSettings
from polyvec.tasks.task import NetworkTask
from polyvec.vision.overlays import save_picture, sheet

USUAL_SIZE = 64
SHOWN, COMPARED = 64, 500  # samples
AT_ONCE = 64


class Gan(GanSettings, NetworkTask):
    """Learns to make square pictures like some.

    >>> Gan().fit(Path("faces/")).generate(4, seed=0)[0].save("face.png")
    """

    kind = "gan"
    _FACTS = ("side_", "channels_", "scores_", "curves_")

    side_: int
    channels_: int

    def _build(self) -> Players:
        return Players(self.side_, self.channels_, self.width)

    def fit(self, X: Any, y: Any = None, *, samples: str | Path | None = None, **options: Any) -> "Gan":
        """`samples` is a folder that gets sheets of them as it trains; by default, beside `save_to`."""
        beside = options.get("save_to") and f"{Path(options['save_to']).expanduser().resolve()}.samples"
        return super().fit(X, y, samples=samples or beside, **options)

    def _learn(self, X: Any, y: Any, running: dict[str, Any], samples: Any = None, **columns: Any) -> None:
        inputs = picture_inputs(X, "train", **columns)
        if samples:
            inputs = besides_samples(inputs, Path(samples))
        pictures = self._read(inputs, running["progress"])
        is_held = held_out(list(map(content_key, pictures)), self.seed, COMPARED)
        taught, held = pictures[~is_held], pictures[is_held]
        with seeded(self.seed):
            network = self._build()
        loop = self._loop(network, Habits(1e-3, 64, 5, 2000, 0.0, False, (0.5, 0.99)), [taught], running)

        def show(epoch: float) -> None:
            path = Path(samples) / f"epoch-{epoch:07.1f}.png"
            for own in path.parent.glob("epoch-*.png"):
                if own.name > path.name and is_ours(own):  # an earlier training's
                    own.unlink()
            save_picture(sheet(list(self._made(network, noise_of(SHOWN, 0, False)))), path)

        self.curves_ = loop.run(
            np.zeros(len(taught)),
            lambda batch: network.loss(as_tensor(taught[batch], self.runtime.device)),
            None,
            watch=show if samples else None,
        )
        self._keep(network)
        self.scores_ = {"read": len(pictures), "trained_on": len(taught)}
        if len(held):
            self.scores_["sample_distance"] = nearness(self._samples(), taught)
            self.scores_["held_out_distance"] = nearness(held, taught)

    def _read(self, inputs: list[Any], progress: Progress) -> np.ndarray:
        """The pictures to learn from, which set the side and the channels."""
        sample = scenes_of(inputs[:: len(inputs) // 16 + 1], USUAL_SIZE, whole=True)
        sides = [min(own.size) for own in sample if not isinstance(own, UnreadableFile)]
        self.side_ = self.size or max(8, min(USUAL_SIZE, max(sides, default=0)))
        if len(found := squares_of(inputs, self.side_, progress)) < 10:
            raise PolyvecError(f"A GAN needs at least ten pictures, not {len(found)}; thousands are better.")
        pictures = np.stack(found)
        self.channels_ = 1 if (pictures == pictures[..., :1]).all() else 3
        return np.ascontiguousarray(pictures[..., : self.channels_])

    def _samples(self) -> np.ndarray:
        return np.array(self.generate(COMPARED, seed=0)).reshape(COMPARED, self.side_, self.side_, -1)

    def evaluate(self, X: Any, y: Any = None, **columns: Any) -> dict[str, Any]:
        """How far a sample lies from the nearest of these pictures, and one of them from the nearest sample.

        The first grows when samples look unlike the pictures, and the second when they lack variety.
        """
        if not (found := squares_of(picture_inputs(X, "test", **columns), self.side_, silent)):
            raise PolyvecError("There is no picture that can be read.")
        pictures, made = np.stack(found), self._samples()
        made = np.broadcast_to(made, (*made.shape[:3], 3))
        return {
            "pictures": len(pictures),
            "sample_distance": nearness(made, pictures),
            "picture_distance": nearness(pictures[:: len(pictures) // COMPARED + 1], made),
        }

    def _made(self, network: Players, noise: np.ndarray) -> Iterator[Image.Image]:
        parts = np.array_split(noise, math.ceil(len(noise) / AT_ONCE))
        for own in batches(parts, lambda _: 1, 8):
            made = self.runtime.map(lambda part: network(torch.from_numpy(part).to(self.runtime.device)), own)
            yield from (as_picture(one) for part in made for one in part)

    def generate(
        self, n: int = 1, *, seed: int | None = None, interpolate: bool = False, progress: Progress = silent
    ) -> list[Image.Image]:
        """With `interpolate`, the pictures turn from one sample into the next in about eight steps."""
        if n < 1:
            raise UsageError(f"n is {n}; it must be at least 1.")
        pictures = []
        for picture in self._made(self._network, noise_of(n, seed, interpolate)):
            pictures.append(picture)
            progress(len(pictures), n)
        return pictures

    def save(self, folder: str | Path) -> None:
        """Also draws samples there, as samples.png."""
        super().save(folder)
        save_picture(sheet(self.generate(SHOWN, seed=0)), Path(folder).expanduser() / "samples.png")


def squares_of(inputs: list[Any], side: int, progress: Progress) -> list[np.ndarray]:
    """The middle square of every picture, page and frame, as (side, side, 3)."""
    found, skipped = [], {}
    for own in scenes_of(inputs, side):
        if isinstance(own, UnreadableFile):
            skipped[str(own.path)] = own.cause
        else:
            found.append(np.asarray(ImageOps.fit(own.held[0], (side, side))))
            progress(own.row + 1, len(inputs), "reading")
    report_skipped(skipped)
    return found


def besides_samples(inputs: list[Any], folder: Path) -> list[Any]:
    """An earlier training's sheets may lie among the pictures. They are replaced, and nothing else is."""
    guard = Guard(folder)
    guard(folder / "epoch-0.png")  # the folder may be a file
    sheets = {guard(own).resolve() for own in folder.glob("epoch-*.png")}
    kept = [own for own in inputs if not (isinstance(own, Path) and own.resolve() in sheets)]
    if inputs and not kept:
        raise PolyvecError(f"The samples would replace the inputs in {folder}. Choose another name.")
    return kept


def noise_of(count: int, seed: int | None, is_walk: bool) -> np.ndarray:
    """A walk follows arcs, since the straight line between two samples passes through smaller noise."""
    noise = np.random.default_rng(seed).standard_normal((count + 1, LATENT), np.float32)
    if not is_walk:
        return noise[:count]
    legs = math.ceil(count / 8)
    leg, share = np.divmod(np.linspace(0, legs, count)[:, None] * (1 - 1e-9), 1)
    starts, angles = leg[:, 0].astype(int), share * np.pi / 2
    return (noise[starts] * np.cos(angles) + noise[starts + 1] * np.sin(angles)).astype(np.float32)


def nearness(pictures: np.ndarray, others: np.ndarray) -> float:
    """The median distance to the nearest of `others`, as the root mean square of levels from 0 to 1."""
    rows, step = torch.tensor(pictures).flatten(1) / 255, 2**24 // others[0].size + 1
    parts = (
        torch.tensor(others[first : first + step]).flatten(1) / 255 for first in range(0, len(others), step)
    )
    least = torch.stack([torch.cdist(rows, own).amin(1) for own in parts]).amin(0)
    return float(least.median()) / math.sqrt(rows.shape[1])
