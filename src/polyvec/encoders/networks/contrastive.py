"""One space for the two sides of some pairs, learned as CLIP's is (Radford et al., 2021)."""

import math
from typing import Any

import numpy as np

from polyvec.core.arrays import Matrix, unit
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.neighbours import equal_pairs, groups_from
from polyvec.encoders.networks.model import NetworkModel
from polyvec.encoders.networks.settings import ContrastiveSettings
from polyvec.read.examples import content_key, examples_from, modalities_of, readable

SCALE = 20.0  # from cosines to logits
JOINT_DIM = 256
MOST_HELD_OUT, ENOUGH_TO_STOP_BY = 1000, 100


class Contrastive(ContrastiveSettings, NetworkModel):
    """Learns from (text, text) or (text, picture) pairs that belong together. It can fill a store."""

    kind = "contrastive"
    logit = (SCALE, None)
    _FACTS = ("curves_", "examples_", "held_out_", "recall_")
    _ARRAYS = ("text_projection_", "picture_projection_")

    text_projection_: Matrix  # both empty if the two sides share one network
    picture_projection_: Matrix
    examples_: int
    held_out_: int
    recall_: list[float]  # before and after training

    @property
    def dim(self) -> int:
        return self.text_projection_.shape[1] or self.bodies_[0].dim

    @property
    def unit_length(self) -> bool:
        return True

    def _finish(self, vectors: Matrix, body: Any) -> Matrix:
        projection = getattr(self, f"{body.modality}_projection_")
        return unit(vectors @ projection if projection.size else vectors)

    def _body_for(self, modality: str, values: list[Any]) -> Any:
        from polyvec.encoders.networks.build import from_pretrained, from_scratch

        network, model = (
            (self.text_network, self.text_model)
            if modality == "text"
            else (self.image_network, self.image_model)
        )
        return (
            from_scratch(network, modality, self, values)
            if network
            else from_pretrained(model, modality, self)
        )

    def _learn(self, X: Any, y: Any, running: dict[str, Any], **columns: Any) -> None:
        rows = examples_from(X, columns, labelled=False, separate_texts=True).rows
        if any(len(row) != 2 for row in rows):
            raise UsageError("Give pairs: two text columns, or a text and a file column. See --text-column.")
        pairs = [
            sorted(row, key=lambda value: not isinstance(value, str))
            for row in rows
            if all(map(modalities_of, row))
        ]
        sides = [[pair[side] for pair in pairs] for side in (0, 1)]
        kinds = [{modalities_of(value)[0] for value in side} for side in sides]
        if kinds[0] != {"text"} or kinds[1] not in ({"text"}, {"picture"}):
            raise UsageError("Every pair must be two texts, or every pair a text and a picture.")
        text = self._body_for("text", sides[0] + sides[1] * (kinds[1] == {"text"}))
        bodies = [text, text if kinds[1] == {"text"} else self._body_for("picture", sides[1])]
        pieces = [readable(list(body.pieces(side))) for body, side in zip(bodies, sides, strict=True)]
        kept = sorted(pieces[0].keys() & pieces[1].keys())
        self.bodies_, self.examples_ = list(dict.fromkeys(bodies)), len(kept)
        keys = [[content_key(side[row]) for row in kept] for side in sides]
        self._train(bodies, [[own[row] for row in kept] for own in pieces], keys, running)

    def _train(
        self, bodies: list[Any], pieces: list[list[Any]], keys: list[list[Any]], running: dict[str, Any]
    ) -> None:
        import torch
        from torch import nn

        from polyvec.nets.trainable.loop import seeded

        # Pairs that share a side, as a photo's captions do, are not each other's wrong answers.
        alike = np.array([groups_from(len(own), equal_pairs(own)) for own in keys])
        groups = groups_from(self.examples_, [pair for own in keys for pair in equal_pairs(own)])
        if groups.max(initial=0) < 9:
            raise PolyvecError("Contrastive training needs at least ten pairs that share no side.")
        ranks = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups]
        is_held = ranks < min(max(2, groups.max() // 10), MOST_HELD_OUT)
        held, seen = np.flatnonzero(is_held)[:MOST_HELD_OUT], np.flatnonzero(~is_held)
        is_joint = len(self.bodies_) > 1
        with seeded(self.seed):
            heads: Any = [
                nn.Linear(body.dim, JOINT_DIM, bias=False) if is_joint else nn.Identity() for body in bodies
            ]

        def contrast(vectors: list[Any], rows: np.ndarray) -> tuple[Any, Any]:
            first, second = (
                nn.functional.normalize(head(own).float()) for head, own in zip(heads, vectors, strict=True)
            )
            logits = SCALE * (first @ second.T).float()
            right = bodies[0].placed((alike[:, rows, None] == alike[:, None, rows]).any(0))
            chosen = logits.masked_fill(~right, -math.inf)
            loss = sum((logits.logsumexp(axis) - chosen.logsumexp(axis)).mean() for axis in (0, 1)) / 2
            return right.gather(1, logits.argmax(1, keepdim=True)).float().mean(), loss

        def loss_of(batch: np.ndarray) -> Any:
            rows, draws = seen[batch], torch.randint(2**30, (len(batch),)).tolist()
            data = [
                [own[row][draw % len(own[row])].data for row, draw in zip(rows, draws, strict=True)]
                for own in pieces
            ]
            vectors = [body(body.collate(own)) for body, own in zip(bodies, data, strict=True)]
            return contrast(vectors, rows)[1]

        def validate() -> tuple[float, float]:
            vectors = [
                body.represent([own[row] for row in held], self.runtime)
                for body, own in zip(bodies, pieces, strict=True)
            ]
            with torch.no_grad():
                recall, loss = contrast(list(map(bodies[0].placed, vectors)), held)
            return float(recall), float(loss)

        habits = min((body.habits for body in bodies), key=lambda own: own.learning_rate)
        habits = habits._replace(
            batch_size=min(64, 2 * habits.batch_size), epochs=max(body.habits.epochs for body in bodies)
        )
        data = (own[0].data for side in pieces for own in side)
        loop = self._loop(nn.ModuleList([*self.bodies_, *heads]), habits, data, running)
        before = validate()[0]
        self.curves_ = loop.run(
            np.zeros(len(seen)), loss_of, validate, stop_early=len(held) >= ENOUGH_TO_STOP_BY
        )
        self.held_out_, self.recall_ = len(held), [before, validate()[0]]
        self.text_projection_, self.picture_projection_ = (
            head.weight.detach().cpu().numpy().T.copy() if is_joint else np.zeros((0, 0), np.float32)
            for head in heads
        )

    def summary(self) -> dict[str, Any]:
        found = dict(zip(("recall_at_1_before", "recall_at_1"), self.recall_, strict=True))
        return {"examples": self.examples_, "dim": self.dim, "held_out": self.held_out_} | found
