"""Choosing, making and restoring the network that gives each word its state."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from torch import nn

from polyvec.core.catalogue import MULTILINGUAL
from polyvec.core.errors import UsageError
from polyvec.nets.bert import Bert
from polyvec.nets.borrowed import PackedStates, config_of, from_config, to_train
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.loop import Habits
from polyvec.nets.trainable.pieces import PieceReader
from polyvec.nets.trainable.words import Reader
from polyvec.nets.weights import Weights
from polyvec.read.annotated.sentence import Sentence
from polyvec.tasks.annotate.settings import AnnotatorSettings

ENGLISH = "distilbert/distilroberta-base"
PRETRAINED = "reader.encoder.network."  # what a pretrained network's weights begin with
MOST_WORDS, MOST_LETTERS = 100_000, 5000
LONGEST = 512  # tokens in a pretrained model's window


def new(
    settings: AnnotatorSettings, sentences: Sequence[Sentence], kinds: Collection[str], language: str
) -> tuple[dict[str, Any], nn.Module, Habits]:
    """The recipe, the network, and how it likes to be trained."""
    size = max(2, len(sentences) // 4)
    if settings.encoder or ("bio" in kinds and not settings.network):
        from polyvec.encoders.load import load_encoder

        encoder = load_encoder(settings.encoder or (ENGLISH if language == "en" else MULTILINGUAL))
        if encoder.takes != {"text"} or not hasattr(encoder, "files"):
            raise UsageError(f"{settings.encoder} is not a pretrained text model.")
        network = to_train(encoder.files.network_folder)
        network.get_input_embeddings().requires_grad_(False)
        recipe = pretrained_recipe(encoder, config_of(network))
        # Wider and deeper networks need smaller steps.
        rate = (
            1e-4 * 768 / max(384, recipe["dim"]) * 6 / max(6, getattr(network.config, "num_hidden_layers", 6))
        )
        reader = PieceReader(PackedStates(network), recipe["dim"], recipe["tokenizer"], recipe["limit"])
        return recipe, reader, Habits(rate, min(32, size), 3, 100, clip=True)
    counts = Counter(word.lower() for own in sentences for word in own.words)
    letters = Counter("".join(counts)).most_common(MOST_LETTERS)
    recipe = {
        "kind": (kind := settings.network or "lstm"),
        "counts": dict(counts.most_common(MOST_WORDS)),
        "letters": "".join(sorted(letter for letter, times in letters if times > 1)),
        "dim": settings.width,
        "layers": settings.layers or (2 if kind == "lstm" else 1),
        "dropout": settings.dropout,
    }
    return (
        recipe,
        Reader(**recipe),
        Habits(3e-3, min(48, size), 20 if "deprel" in kinds else 12, 300, 0.05, True),
    )


def pretrained_recipe(encoder: Any, config: dict[str, Any]) -> dict[str, Any]:
    dim = next(config[name] for name in ("hidden_size", "dim", "d_model", "n_embd") if name in config)
    splitter = encoder.splitter
    return {
        "config": config,
        "dim": dim,
        "tokenizer": splitter.tokenizer.to_str(),
        "limit": min(splitter.limit, LONGEST),
    }


def restored(
    recipe: dict[str, Any], weights: dict[str, np.ndarray], runtime: Runtime
) -> tuple[nn.Module, dict[str, np.ndarray]]:
    """The network, and the weights that it and the layers above it still need."""
    if "config" not in recipe:
        return Reader(**recipe), weights
    encoder: nn.Module
    if Bert.runs(recipe["config"]):
        encoder = Bert(Weights(weights, runtime, PRETRAINED), recipe["config"])
        weights = {name: own for name, own in weights.items() if not name.startswith(PRETRAINED)}
    else:
        encoder = PackedStates(from_config(recipe["config"]))
        for name in encoder.state_dict():
            if "pooler." not in name and PRETRAINED + name.removeprefix("network.") not in weights:
                raise UsageError(f"The model has no weights for {name}.")
    return PieceReader(encoder, recipe["dim"], recipe["tokenizer"], recipe["limit"]), weights


def for_inference(network: Any, runtime: Runtime) -> Any:
    if isinstance(network.reader, Reader):
        network.reader.layers.to(runtime.dtype)
    return network


def batch_words(recipe: dict[str, Any]) -> int:
    """As many as keep a core's activations in its cache."""
    return 512 if "config" in recipe else 1536
