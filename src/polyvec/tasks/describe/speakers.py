"""Two ways to run a vision-language model: SmolVLM on our own blocks, and any other through transformers.

Both take pairs of pictures and a prompt. `write` gives each a text and whether it ended, and `weigh` a chance
for each choice.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from polyvec.core.errors import PolyvecError
from polyvec.encoders.files import ModelFiles
from polyvec.nets.borrowed import accelerate, from_transformers, quietly
from polyvec.nets.llama import Eyes, Llama
from polyvec.nets.padding import padded
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.decoder import Cache
from polyvec.nets.trainable.search import beam_search
from polyvec.nets.weights import Weights

Asked = Sequence[tuple[list[Image.Image], str]]
SPELLINGS_AT_ONCE = 16


def spellings_of(choice: str) -> list[str]:
    return [f" {own}" for own in dict.fromkeys([choice, choice[0].upper() + choice[1:], choice.lower()])]


class Smol:
    """Each picture is seen once, whole. The prompts of a batch must have one `length`."""

    @staticmethod
    def runs(files: ModelFiles) -> bool:
        text, template = (
            files.config.get("text_config", {}),
            files.json("chat_template.json", {}).get("chat_template", ""),
        )
        is_plain = text.get("model_type") == "llama" and not text.get("rope_scaling") and "rope_theta" in text
        is_whole = files.weights.exists() and "num_attention_heads" in files.config.get("vision_config", {})
        return (
            is_plain and is_whole and template.startswith("<|im_start|>") and "<end_of_utterance>" in template
        )

    def __init__(self, files: ModelFiles, runtime: Runtime) -> None:
        self._runtime, self._tokenizer = runtime, Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        self._side, told = files.config["vision_config"]["image_size"], files.json("preprocessor_config.json")
        self._mean, self._deviation = (255 * torch.tensor(told[name]) for name in ("image_mean", "image_std"))
        self._start, self._edge, self._whole, self._end = (
            self._ids(own)
            for own in (
                "<|im_start|>User:",
                "<fake_token_around_image>",
                "<global-img>",
                "<end_of_utterance>\nAssistant:",
            )
        )
        self._tokenizer.encode_special_tokens = True  # from here on, a question is only text
        self._stops = [self._end[0], *(self._ids(own)[0] for own in ".,!\n")]
        self._eyes = Eyes(Weights(files.weights, runtime, "model.vision_model."), files.config)
        words = Weights(files.weights, runtime, "model.text_model.")
        self._llama = Llama(words, files.config["text_config"], self._end[-1], self._end[0])

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def length(self, prompt: str) -> int:
        return len(self._ids(prompt))

    def _read(self, asked: Asked) -> Cache:
        """Up to the last token of the prompts, which a search begins with."""
        table, rows = self._llama.table, []
        for pictures, prompt in asked:
            parts = [table[self._start]]
            for picture in pictures:
                parts += [table[self._edge + self._whole], self._see(picture), table[self._edge]]
            rows.append(
                torch.cat([own.float() for own in (*parts, table[self._ids(prompt) + self._end[:-1]])])
            )
        self._llama.read(torch.stack(rows), cache := Cache())
        return cache

    def _see(self, picture: Image.Image) -> Tensor:
        pixels = torch.from_numpy(np.array(picture.resize((self._side,) * 2, Image.Resampling.LANCZOS)))
        return self._eyes(
            ((pixels - self._mean) / self._deviation).permute(2, 0, 1)[None].to(self._runtime.device)
        )[0]

    def write(self, asked: Asked, most: int) -> list[tuple[str, bool]]:
        written = beam_search(self._llama, self._read(asked), 1, most)
        return [(self._tokenizer.decode(ids), len(ids) < most) for ids, _ in written]

    def weigh(self, asked: Asked, choices: Sequence[str]) -> list[list[float]]:
        """A choice's chance is that of any of its spellings, followed by a stop."""
        cache, device = self._read(asked), self._runtime.device
        owners, spellings = zip(
            *(
                (place, self._ids(own))
                for place, choice in enumerate(choices)
                for own in spellings_of(choice)
            ),
            strict=True,
        )
        parts = [spellings[at : at + SPELLINGS_AT_ONCE] for at in range(0, len(spellings), SPELLINGS_AT_ONCE)]
        found = []
        for row in range(len(asked)):
            chances = torch.cat([self._logarithms(cache, row, own) for own in parts]).softmax(0)
            found.append(
                torch.zeros(len(choices), device=device)
                .index_add(0, torch.tensor(owners, device=device), chances)
                .tolist()
            )
        return found

    def _logarithms(self, cache: Cache, row: int, spellings: Sequence[list[int]]) -> Tensor:
        own, device = Cache(past=cache.past, place=cache.place), self._runtime.device
        own.keep(torch.full((len(spellings),), row, device=device))
        ids = padded([[self._llama.first, *one] for one in spellings], device)
        chances = self._llama.words(self._llama(ids, own)).float().log_softmax(2)
        sums = [
            at[range(len(one)), one].sum() + at[len(one), self._stops].logsumexp(0)
            for at, one in zip(chances, spellings, strict=True)
        ]
        return torch.stack(sums)


class Borrowed:
    def __init__(self, files: ModelFiles, runtime: Runtime) -> None:
        try:
            network = from_transformers("AutoModelForImageTextToText", files.folder, dtype=torch.float32)
        except ValueError as error:
            raise PolyvecError(f"{files.name} is not a model that writes about pictures.") from error
        self._name, self._network = files.name, accelerate(network, runtime)
        self._processor = from_transformers("AutoProcessor", files.folder)

    def length(self, prompt: str) -> int:
        return 0

    def _generate(
        self, pictures: list[Image.Image], prompt: str, most: int, allowed: Any = None
    ) -> tuple[list[int], Any]:
        processor = self._processor
        if getattr(processor, "chat_template", None):
            for special in map(str, processor.tokenizer.added_tokens_decoder.values()):
                prompt = (
                    prompt.replace(special, " ".join(special)) if special[0] in "<[" else prompt
                )  # stays text
            content = [
                *({"type": "image", "image": own} for own in pictures),
                {"type": "text", "text": prompt},
            ]
            options = {
                "add_generation_prompt": True,
                "tokenize": True,
                "return_dict": True,
                "return_tensors": "pt",
            }
            inputs = processor.apply_chat_template([{"role": "user", "content": content}], **options)
        elif prompt.startswith("Give a short caption"):
            inputs = processor(images=pictures[len(pictures) // 2], return_tensors="pt")
        else:
            raise PolyvecError(
                f"{self._name} has no chat template, so it writes captions but takes no questions."
            )
        read = inputs["input_ids"].shape[1] if "input_ids" in inputs else 0
        steer = {"prefix_allowed_tokens_fn": lambda _, ids: allowed(ids[read:].tolist())} if allowed else {}
        with quietly():
            found = self._network.generate(
                **inputs.to(self._network.device),
                max_new_tokens=most,
                do_sample=False,
                num_beams=1,
                return_dict_in_generate=True,
                output_scores=bool(allowed),
                **steer,
            )
        return found.sequences[0, read:].tolist(), found.scores

    def write(self, asked: Asked, most: int) -> list[tuple[str, bool]]:
        written = (self._generate(*own, most)[0] for own in asked)
        return [(self._processor.decode(ids, skip_special_tokens=True), len(ids) < most) for ids in written]

    def weigh(self, asked: Asked, choices: Sequence[str]) -> list[list[float]]:
        """It may write only a choice. The chances that it passes over on the way go to the others."""
        tokenizer, end = (
            self._processor.tokenizer,
            int(np.ravel(self._network.generation_config.eos_token_id)[0]),
        )
        owners = {
            (*tokenizer.encode(text, add_special_tokens=False), end): place
            for place, choice in enumerate(choices)
            for own in spellings_of(choice)
            for text in (own, own.lstrip())
        }

        def after(ids: list[int]) -> list[tuple[int, ...]]:
            return [own for own in owners if list(own[: len(ids)]) == ids and len(own) > len(ids)]

        found = []
        for own in asked:
            ids, scores = self._generate(
                *own,
                max(map(len, owners)),
                lambda ids: sorted({one[len(ids)] for one in after(ids)}) or [end],
            )
            chances, left = [0.0] * len(choices), 1.0
            for step, shares in enumerate(one[0].softmax(0) for one in scores):
                for token, place in {
                    one[step]: owners[one] for one in after(ids[:step]) if one[step] != ids[step]
                }.items():
                    chances[place] += left * float(shares[token])
                left *= float(shares[ids[step]])
            chances[owners[tuple(ids)]] += left
            found.append(chances)
        return found
