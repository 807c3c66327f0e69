"""The settings of video features, which the command line reads without loading NumPy."""

from dataclasses import dataclass
from typing import Any

from polyvec.core.compute import Compute
from polyvec.core.settings import Settings, setting


@dataclass(eq=False)
class VideoModels(Settings):
    image_model: Any = setting(None, "The model for frames; by default siglip2.")
    audio_model: Any = setting(None, "The model for sound, or none; by default whisper-base.")
    image_compressor: Any = setting(None, "A compressor for the frames' vectors.")
    audio_compressor: Any = setting(None, "A compressor for the sound's vectors.")
    top: int = setting(5, "How many of each number's highest values describe a whole video.", least=0)


@dataclass(eq=False)
class VideoSettings(Compute, VideoModels):
    pass
