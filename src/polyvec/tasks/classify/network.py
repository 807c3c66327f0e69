"""Training a body and a linear layer on top of it, from labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from polyvec.encoders.networks.body import Body, Piece, spread
from polyvec.nets.trainable.loop import seeded
from polyvec.tasks.classify.linear import Head, base_rates, calibration, log_loss
from polyvec.tasks.classify.scores import decide

ENOUGH_TO_STOP_BY = 100  # held-out rows; with fewer, the best epoch would be chance
DROPOUT = 0.3


def train_network(
    model: Any,
    body: Body,
    inputs: Sequence[list[Piece]],
    targets: np.ndarray,
    folds: np.ndarray,
    make_loop: Callable[..., Any],
) -> tuple[Head, list[dict[str, float]]]:
    several, held = model.labels_.several, np.flatnonzero(folds >= 0).tolist()
    owners, data = zip(
        *((row, piece.data) for row in np.flatnonzero(folds < 0).tolist() for piece in spread(inputs[row])),
        strict=True,
    )
    with seeded(model.seed):
        layer = nn.Linear(body.dim, targets.shape[1])
    bias = base_rates(targets[folds < 0], several)
    answers, offset = targets[list(owners)], torch.from_numpy(bias)

    def loss_of(batch: np.ndarray) -> Tensor:
        vectors = body(body.collate([data[place] for place in batch]))
        if not body.pretrained:  # dropout; PyTorch's own draws its mask several times more slowly
            vectors = vectors * (torch.rand(vectors.shape, device=vectors.device) > DROPOUT) / (1 - DROPOUT)
        logits = layer(vectors).float()
        measure: Any = (
            nn.functional.binary_cross_entropy_with_logits if several else nn.functional.cross_entropy
        )
        return measure(logits + offset.to(logits.device), body.placed(answers[batch]))

    def weights() -> list[np.ndarray]:
        return [own.detach().cpu().numpy() for own in (layer.weight.T, layer.bias)]

    def evidence() -> np.ndarray:
        return body.represent([inputs[row] for row in held], model.runtime) @ weights()[0] + weights()[1]

    def validate() -> tuple[float, float]:
        logits = evidence() + bias
        score = (decide(logits, several) == targets[held]).all(1).mean()
        decisions = logits.size if several else len(logits)
        return float(score), log_loss(logits, targets[held], several) / decisions

    habits = body.habits._replace(batch_size=min(body.habits.batch_size, max(8, len(data) // 8)))
    loop = make_loop(nn.ModuleList([body, layer]), habits, [*data, answers])
    curves = loop.run(
        np.array(list(map(len, data))), loss_of, validate, stop_early=len(held) >= ENOUGH_TO_STOP_BY
    )
    [trust] = calibration([found := evidence()], bias, targets[held], several)
    return Head(trust * weights()[0], trust * weights()[1] + bias, trust * found + bias), curves
