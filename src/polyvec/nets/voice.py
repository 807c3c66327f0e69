"""Silero's voice detector, run on a whole window at once instead of 32 ms at a time."""

from importlib.metadata import distribution

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import conv1d, pad

from polyvec.audio.speech import FRAME

CONTEXT = 64


class VoiceDetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Found without importing silero_vad, which would set PyTorch to one thread for the whole program.
        file = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")
        self.weights = load_file(str(file))
        self.lstm = nn.LSTM(128, 128, device="meta")
        cell = {
            name: self.weights[f"lstm_cell.{name.removesuffix('_l0')}"] for name in self.lstm.state_dict()
        }
        self.lstm.load_state_dict(cell, assign=True)

    def forward(self, wave: Tensor) -> Tensor:  # (samples,)
        """The probability of speech in each frame."""
        weights = self.weights
        frames = pad(wave, (CONTEXT, -len(wave) % FRAME)).unfold(0, CONTEXT + FRAME, FRAME)
        frames = pad(frames[:, None], (0, CONTEXT), "reflect")  # (frames, 1, 640)
        x = torch.hypot(*conv1d(frames, weights["stft_conv.weight"], stride=128).chunk(2, dim=1))
        for layer, stride in (("conv1", 1), ("conv2", 2), ("conv3", 2), ("conv4", 1)):
            x = conv1d(x, weights[f"{layer}.weight"], weights[f"{layer}.bias"], stride, padding=1).relu()
        x = self.lstm(x[:, :, 0])[0].relu()  # (frames, 128)
        return (x @ weights["final_conv.weight"].flatten() + weights["final_conv.bias"]).sigmoid()
