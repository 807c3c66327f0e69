"""Whisper, for a recording's words and for a vector of how it sounds."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from polyvec.audio.heard import Heard, Phrase
from polyvec.audio.spectra import mel_bank, spectrogram
from polyvec.audio.speech import CLEAR, Speech
from polyvec.core.arrays import SAMPLE_RATE, Matrix, Wave
from polyvec.core.errors import UsageError
from polyvec.core.parallel import batches
from polyvec.encoders.base import check_finite
from polyvec.encoders.sound import SoundEncoder
from polyvec.nets import voice, whisper
from polyvec.nets.weights import Weights
from polyvec.nets.whisper_search import Reading, Vocabulary, decode
from polyvec.read.files import read_file

FRAMES, WINDOW, HOP = 3000, 400, 160
STRETCH = 10  # seconds of sound behind one vector, at most
MOST_AT_ONCE = 8  # windows in a decoder batch

# Barks and sneezes pass for a voice briefly, so a brief voice counts only if Whisper is sure of the words.
LEAST_VOICE = 0.12  # seconds, in each phrase
BRIEF = 1.0  # seconds of clear voice in a window
UNSURE, NO_SPEECH = -1.0, 0.6  # a mean log-probability, and Whisper's own doubt; both from its paper
LEFT_OVER = 1.0  # seconds of speech after the last phrase that earn a second pass
MOST_PASSES = 4


class WhisperEncoder(SoundEncoder):
    """Left alone, Whisper makes up words for noise. Here it writes only where a voice detector hears one."""

    def _weights(self) -> Weights:
        return Weights(self.files.weights, self.runtime, "model.")

    @cached_property
    def _encoder(self) -> whisper.WhisperEncoder:
        return whisper.WhisperEncoder(self._weights(), self.files.config)

    @cached_property
    def _decoder(self) -> whisper.WhisperDecoder:
        return whisper.WhisperDecoder(self._weights(), self.files.config)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.files.json("generation_config.json"))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.files.folder / "tokenizer.json"))

    @cached_property
    def _detector(self) -> voice.VoiceDetector:
        return voice.VoiceDetector()

    def log_mel(self, wave: Wave) -> Tensor:
        """Whisper's input (3000, bands): the wave padded to 30 s, over a range of 80 dB."""
        power = torch.from_numpy(spectrogram(np.pad(wave, (0, WINDOW))[: FRAMES * HOP], WINDOW, HOP)[:FRAMES])
        bands = power @ torch.from_numpy(mel_bank(WINDOW, self.files.config["num_mel_bins"]))
        levels = torch.nn.functional.pad(bands, (0, 0, 0, FRAMES - len(bands))).clamp(min=1e-10).log10()
        return (levels.clamp(min=levels.max() - 8) + 4) / 4

    @cached_property
    def _hiss(self) -> Tensor:
        """The state for faint white noise. All sounds share most of it, so it is taken as the origin."""
        wave = np.random.RandomState(0).normal(0, 0.02, STRETCH * SAMPLE_RATE).astype(np.float32)
        encoder = self._encoder
        [states] = self.runtime.map(lambda wave: encoder(self.log_mel(wave), whole=False)[0], [wave])
        return states[: STRETCH * whisper.STATES_PER_SECOND].mean(0)

    def _describe(self, states: Tensor, wave: Wave, hiss: Tensor, by_second: bool = False) -> Matrix:
        """The mean state of each stretch. The middle block knows sounds best; later ones attend to words."""
        seconds, rate = len(wave) / SAMPLE_RATE, whisper.STATES_PER_SECOND
        heard = states[: math.ceil(seconds * rate)]
        parts = heard.split(rate) if by_second else heard.tensor_split(math.ceil(seconds / STRETCH))
        return check_finite((torch.stack([part.mean(0) for part in parts]) - hiss).cpu().numpy(), self.model)

    def _stretches(self, waves: Sequence[Wave], by_second: bool) -> list[Matrix]:
        encoder, hiss = self._encoder, self._hiss

        def describe(wave: Wave) -> Matrix:
            return self._describe(encoder(self.log_mel(wave), whole=False)[0], wave, hiss, by_second)

        return self.runtime.map(describe, waves)

    def encode_sounds(self, waves: Sequence[Wave]) -> Matrix:
        return np.stack([own.mean(0) for own in self._stretches(waves, by_second=False)])

    def encode_seconds(self, waves: Sequence[Wave]) -> list[Matrix]:
        """Each second is heard within its whole wave, which costs a thirtieth of hearing it alone."""
        return self._stretches(waves, by_second=True)

    def listen(self, waves: Sequence[Wave], language: str | None = None) -> list[Heard]:
        """`language` is a code such as de. Without it, each wave's own is detected."""
        if language and language not in (self._vocabulary.codes or ["en"]):
            raise UsageError(f"{self.model} cannot write the language {language!r}.")
        encoder, detector, hiss = self._encoder, self._detector, self._hiss

        def analyse(wave: Wave) -> tuple[Heard, Speech, Tensor | None]:
            # Whisper's times go wrong after a long silence, so it is given only the speech.
            speech = Speech.within(wave, detector(torch.from_numpy(wave)).numpy())
            spoken, uncut = bool(speech.voiced(0, speech.seconds, CLEAR)), len(speech.wave) == len(wave)
            middle, states = encoder(self.log_mel(wave), whole=spoken and uncut)
            if spoken and not uncut:
                states = encoder(self.log_mel(speech.wave))[1]
            return Heard(self._describe(middle, wave, hiss)), speech, states if spoken else None

        def resume(job: tuple[Heard, Speech]) -> tuple[Heard, Speech, Tensor | None]:
            return *job, encoder(self.log_mel(job[1].wave))[1]

        jobs = self.runtime.map(analyse, waves)
        everything = [heard for heard, _, _ in jobs]
        # Whisper often stops at the last full sentence, and expects to be asked again for the rest.
        for _ in range(MOST_PASSES):
            readings = iter(self._read([states for _, _, states in jobs if states is not None], language))
            unfinished = []
            for heard, speech, states in jobs:
                if states is not None:
                    phrases, reached = self._phrases(reading := next(readings), speech)
                    if phrases and not heard.phrases:
                        heard.language, heard.sounds_like = reading.language, reading.sounds_like
                    heard.phrases += phrases
                    if reached and speech.voiced(reached, speech.seconds) >= LEFT_OVER:
                        unfinished.append((heard, speech.after(reached)))
            jobs = self.runtime.map(resume, unfinished)
        return everything

    def _read(self, states: list[Tensor], language: str | None) -> list[Reading]:
        if not states:
            return []
        decoder, vocabulary = self._decoder, self._vocabulary
        size = (
            min(MOST_AT_ONCE, math.ceil(len(states) / self.runtime.threads))
            if self.runtime.on_cpu
            else len(states)
        )
        groups = list(batches(states, lambda _: 1, size))
        readings = self.runtime.map(
            lambda group: decode(decoder, vocabulary, torch.stack(group), language), groups
        )
        return [reading for group in readings for reading in group]

    def _phrases(self, reading: Reading, speech: Speech) -> tuple[list[Phrase], float]:
        """The phrases worth believing, and the time up to which the speech has been dealt with."""
        doubtful = speech.voiced(0, speech.seconds, CLEAR) < BRIEF or reading.no_speech > NO_SPEECH
        phrases, reached = [], 0.0
        for segment in reading.segments:
            text = self._tokenizer.decode(segment.tokens).strip()
            if not any(map(str.isalnum, text)):
                continue
            if segment.end is None and reading.looped and reached:
                break  # a fresh start from here seldom loops again
            reached = min(segment.end or speech.seconds, speech.seconds)
            if doubtful and segment.log_probability < UNSURE * len(segment.tokens):
                break  # what follows is written on top of it, and Whisper is always sure of its own echo
            if speech.voiced(segment.start - 0.5, reached + 0.5) >= LEAST_VOICE:
                phrases.append(Phrase(*speech.original_span(segment.start, reached), text))
        return phrases, reached

    def transcribe(self, path: str | Path, language: str | None = None) -> list[Phrase]:
        """What is said in a sound or video file, in the language spoken unless one is given."""
        phrases = []
        for items in batches(read_file(Path(path).expanduser(), {"sound"}), lambda _: 1, 2 * MOST_AT_ONCE):
            for item, heard in zip(
                items, self.listen([item.content for item in items], language), strict=True
            ):
                at = item.start_seconds or 0.0
                phrases += [Phrase(start + at, end + at, text) for start, end, text in heard.phrases]
        return phrases
