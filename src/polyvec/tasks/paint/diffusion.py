"""Pictures from words, through the diffusers library."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import Progress, notice, silent
from polyvec.core.saving import causes, lack_of_room
from polyvec.encoders.downloading import failed_download, first_line, no_telemetry
from polyvec.nets.borrowed import quietly
from polyvec.nets.runtime import Runtime
from polyvec.nets.trainable.loop import threads_of


@dataclass(eq=False)
class TextToPicture(Compute):
    """`model` is a diffusers pipeline's folder or Hugging Face id. None of its own code is run."""

    model: str | Path  # type: ignore[misc]  # mypy cannot see that the other fields are keyword-only

    kind = "diffusion"

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self)

    @cached_property
    def _pipeline(self) -> Any:
        try:
            with no_telemetry():  # it copies the hub's setting on import
                import diffusers
        except ImportError as error:
            raise PolyvecError(
                'Pictures from text need diffusers: pip install ".[diffusion]" in polyvec\'s folder.'
            ) from error
        diffusers.utils.logging.set_verbosity_error()
        diffusers.utils.logging.disable_progress_bar()
        is_here = (path := Path(self.model).expanduser()).exists()
        load = partial(
            diffusers.AutoPipelineForText2Image.from_pretrained,
            str(path if is_here else self.model),
            dtype=self.runtime.dtype,
            use_safetensors=True,
            trust_remote_code=False,
        )
        # Left to itself, diffusers asks the hub about a model that it already has.
        for is_local in (True,) if is_here else (True, False):
            try:
                with quietly(), no_telemetry():
                    pipeline = load(local_files_only=is_local)
                break
            except Exception as error:
                if is_local and not is_here:
                    notice(f"Downloading {self.model} from Hugging Face; after this it works offline.")
                elif not is_here and is_from_hub(error):
                    raise failed_download(str(self.model), error) from error
                else:
                    raise PolyvecError(
                        f"Could not load {self.model} as a text-to-picture pipeline ({first_line(error)})."
                    ) from error
        pipeline.set_progress_bar_config(disable=True)
        return pipeline.to(self.runtime.device)

    def generate(
        self,
        prompt: str = "",
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        guidance: float | None = None,
        progress: Progress = silent,
    ) -> list[Image.Image]:
        """`steps` and `guidance` are by default the pipeline's own. A larger `n` adds pictures."""
        if not prompt.strip() or n < 1:
            raise UsageError("Give a prompt, and an n of at least 1.")
        pipeline, pictures = self._pipeline, list[Image.Image]()
        if (tokenizer := getattr(pipeline, "tokenizer", None)) and not getattr(pipeline, "tokenizer_2", None):
            with quietly():
                if (length := len(tokenizer(prompt).input_ids)) > tokenizer.model_max_length:
                    raise UsageError(
                        f"Shorten the prompt from {length} tokens to {tokenizer.model_max_length}."
                    )
        options = {
            name: own
            for name, own in (("num_inference_steps", steps), ("guidance_scale", guidance))
            if own is not None
        }
        with threads_of(self.runtime):
            for own in np.random.default_rng(seed).integers(2**62, size=n).tolist():
                made = pipeline(prompt, generator=torch.Generator().manual_seed(own), **options)
                if any(getattr(made, "nsfw_content_detected", None) or ()):
                    notice(f"The model's own filter blacked out picture {len(pictures) + 1}.")
                pictures += made.images
                progress(len(pictures), n)
        return pictures


def is_from_hub(error: Exception) -> bool:
    homes = (type(own).__module__ for own in causes(error))
    return bool(lack_of_room(error)) or any(own.startswith(("huggingface_hub", "http")) for own in homes)
