"""An encoder and decoder that transformers saved, such as T5, BART or Marian."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.nets.borrowed import accelerate, from_transformers, quietly
from polyvec.nets.padding import padded
from polyvec.nets.t5 import T5
from polyvec.nets.trainable.search import beam_search
from polyvec.nets.weights import Weights
from polyvec.tasks.write.translating import Plan, Translating
from polyvec.text.passages import Splitter

LONGEST = 512  # tokens of a source, where the model does not say
SPARE = 32  # tokens that it may write beyond three times the source's
# The settings of a task that our own search does without.
PLAIN = {"prefix", "num_beams", "max_length", "early_stopping"}
SEVERAL_LANGUAGES = ("m2m_100", "mbart", "nllb-moe")


class PretrainedTranslator(Translating):
    """`task` is one of the model's own, such as "translation_en_to_de", or words to put before each text."""

    def __init__(self, encoder: Any, task: str | None = None) -> None:
        self.files, self.runtime, self.task, self.columns_ = encoder.files, encoder.runtime, task, {}
        self._tasks: dict[str, dict[str, Any]] = self.files.config.get("task_specific_params") or {}
        if self.files.config["model_type"] in SEVERAL_LANGUAGES:
            raise PolyvecError(f"{self.files.name} must be told its two languages, which polyvec cannot do.")
        if self.runtime.dtype == torch.float16:  # in which T5's sums overflow
            self.runtime.dtype = torch.bfloat16

    @cached_property
    def _splitter(self) -> Splitter:
        config, own = self.files.config, self.files.folder / "tokenizer.json"
        tokenizer: Any
        if config["model_type"] == "t5" and own.exists():
            tokenizer = Tokenizer.from_file(str(own))
        elif not (
            tokenizer := getattr(from_transformers("AutoTokenizer", own.parent), "backend_tokenizer", None)
        ):
            raise PolyvecError(f"{self.files.name} has no tokenizer that keeps character offsets.")
        tokenizer.encode_special_tokens = True  # </s> in a text is only text
        return Splitter(
            tokenizer, config.get("max_position_embeddings") or config.get("n_positions") or LONGEST
        )

    @cached_property
    def _ours(self) -> T5:
        return T5(
            Weights(self.files.weights, self.runtime),
            self.files.config,
            self._splitter.tokenizer.get_vocab_size(),
        )

    @cached_property
    def _theirs(self) -> Any:
        options = {"dtype": torch.float32, "attn_implementation": "eager"}
        return accelerate(
            from_transformers("AutoModelForSeq2SeqLM", self.files.folder, **options), self.runtime
        )

    def _network(self, plan: Plan) -> Any:
        is_ours = T5.runs(self.files.config) and self.files.weights.exists() and plan.options.keys() <= PLAIN
        return self._ours if is_ours else self._theirs

    def _plan(self, texts: Sequence[str]) -> Plan:
        name = self._task_name(texts)
        options = self._tasks.get(name, {})
        prefix = options.get("prefix") or "" if name in self._tasks else f"{name.strip()} ".lstrip()
        is_written = prefix and all(text.startswith(prefix) for text in texts if text)
        by_sentence = name.startswith("translat") or self.files.config["model_type"] == "marian"
        plan = Plan(self._splitter, by_sentence, prefix, None, options, len(prefix) * bool(is_written))
        self._network(plan)  # loaded here, so that threads do not race to do it
        return plan

    def _task_name(self, texts: Sequence[str]) -> str:
        """Given no task, a model of several would choose one for each text as it pleases."""
        prefixes = {name: own["prefix"] for name, own in self._tasks.items() if own.get("prefix")}
        if self.task:
            named = (
                name
                for name, own in prefixes.items()
                if own.strip(": ").lower() == self.task.strip(": ").lower()
            )
            name = next(named, self.task)
            if name in self._tasks or " " in name or ":" in name:
                return name
        elif not prefixes or "flan" in self.files.name.lower():
            return ""
        elif written := [
            name for name, own in prefixes.items() if all(text.startswith(own) for text in texts if text)
        ]:
            return written[0]
        listed = f"one of {', '.join(self._tasks)}, or " * bool(self._tasks)
        raise UsageError(f"Give {self.files.name} a --task: {listed}an instruction to put before each text.")

    def _search(self, sources: list[list[int]], plan: Plan, beams: int) -> list[tuple[list[int], float]]:
        network, ids = self._network(plan), padded(sources, self.runtime.device, -1)
        longest = 3 * ids.shape[1] + SPARE
        if isinstance(network, T5):
            return beam_search(network, network.start(ids), beams, longest)
        options = {name: own for name, own in plan.options.items() if name != "prefix"} | {"num_beams": beams}
        if "max_length" not in options and "max_length" not in self.files.config:
            options["max_length"] = min(longest, plan.splitter.limit)
        inputs = {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}
        with quietly():
            written = network.generate(**inputs, **options, do_sample=False)
        return [self._scored(source, own) for source, own in zip(sources, written.tolist(), strict=True)]

    def _scored(self, source: list[int], written: list[int]) -> tuple[list[int], float]:
        """The tokens between the first and the end, and their mean log-probability."""
        end = self.files.config["eos_token_id"]
        tokens = written[1 : [*written, end].index(end, 1)]
        read, labels = (padded([ids], self.runtime.device) for ids in (source, [*tokens, end]))
        return tokens, -float(self._theirs(input_ids=read, labels=labels).loss)

    def _attention(self, source: list[int], target: list[int], plan: Plan) -> np.ndarray:
        network, first = self._network(plan), self.files.config["decoder_start_token_id"]
        read, written = (padded([ids], self.runtime.device) for ids in (source, [first, *target]))
        if isinstance(network, T5):
            cache = network.start(read)
            cache.looks = []
            network(written, cache)
            return cache.looked()
        looks = network(input_ids=read, decoder_input_ids=written, output_attentions=True).cross_attentions
        return torch.cat(looks[-2:]).mean((0, 1)).cpu().numpy()
