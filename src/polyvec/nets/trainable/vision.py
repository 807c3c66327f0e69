"""Convolutional networks for pictures and clips."""

import torch
from torch import Tensor, nn

from polyvec.nets.trainable.text import BothWays

ACTIVATIONS = {"relu": nn.ReLU, "leaky-relu": nn.LeakyReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
GRID = 3  # the last maps are pooled to this many cells a side, which keeps a little of where things are


class PictureNetwork(nn.Sequential):
    """Stages of convolution, pooling, normalisation and activation (LeCun et al., 1998)."""

    def __init__(
        self,
        channels: int,
        size: int,
        layers: int | None = None,
        activation: str = "relu",
        norm: str = "batch",
        pooling: str = "max",
        width: int = 32,
    ) -> None:
        stages: list[nn.Module] = []
        for stage in range(layers or max(3, size.bit_length() - 3)):
            wider = width << min(stage, 3)
            stages.append(nn.Conv2d(channels, wider, 3, padding=1, bias=norm == "none"))
            if size >= 2 * GRID:  # before the rest, which then has a quarter of the work
                stages.append(nn.MaxPool2d(2) if pooling == "max" else nn.AvgPool2d(2))
                size //= 2
            if norm != "none":
                stages.append(nn.BatchNorm2d(wider) if norm == "batch" else nn.GroupNorm(1, wider))
            stages.append(ACTIVATIONS[activation]())
            channels = wider
        super().__init__(*stages, nn.AdaptiveAvgPool2d(GRID) if size != GRID else nn.Identity(), nn.Flatten())
        self.dim = channels * GRID**2


def with_changes(clips: Tensor) -> Tensor:
    """(batch, time, 3, height, width) to one frame less, with each frame's change as three more channels."""
    return torch.cat([clips[:, 1:], 4 * (clips[:, 1:] - clips[:, :-1])], 2)


class Conv3d(nn.Module):
    """Convolutions over time as well as space (Tran et al., 2015)."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64)) -> None:
        super().__init__()
        stages: list[nn.Module] = []
        for channels, wider in zip((6, *widths), widths, strict=False):
            stride = (1 if channels == 6 else 2, 2, 2)
            stages += [nn.Conv3d(channels, wider, 3, stride, 1, bias=False), nn.BatchNorm3d(wider), nn.ReLU()]
        self.stages, self.dim = nn.Sequential(*stages), widths[-1] * GRID**2

    def forward(self, clips: Tensor) -> Tensor:  # (batch, time, 3, height, width)
        volume = with_changes(clips).transpose(1, 2).contiguous(memory_format=torch.channels_last_3d)
        return nn.functional.adaptive_avg_pool2d(self.stages(volume).mean(2), GRID).flatten(1)


class CnnRnn(nn.Module):
    """A picture network for each frame, and an LSTM over their vectors (Donahue et al., 2015)."""

    def __init__(self, size: int, hidden: int = 64) -> None:
        super().__init__()
        self.frame = PictureNetwork(6, size, width=16)
        self.over_time, self.dim = BothWays(nn.LSTM, self.frame.dim, hidden, 1), 2 * hidden

    def forward(self, clips: Tensor) -> Tensor:
        clips = with_changes(clips)
        frames = self.frame(clips.flatten(0, 1).contiguous(memory_format=torch.channels_last))
        mask = torch.ones(clips.shape[:2], dtype=torch.bool, device=clips.device)
        return self.over_time(frames.unflatten(0, clips.shape[:2]), mask).mean(1)


class TwoStream(nn.Module):
    """A network for how a frame looks, and one for the optical flow (Simonyan and Zisserman, 2014)."""

    def __init__(self, size: int, frames: int) -> None:
        super().__init__()
        self.looks, self.moves = PictureNetwork(3, size, width=8), PictureNetwork(2 * frames, size, width=16)
        self.dim = self.looks.dim + self.moves.dim

    def forward(self, clips: Tensor) -> Tensor:  # (batch, time, 3 colours and 2 of flow, height, width)
        middle, flows = clips[:, clips.shape[1] // 2, :3], 4 * clips[:, :, 3:].flatten(1, 2)
        streams = ((self.looks, middle), (self.moves, flows))
        return torch.cat([net(own.contiguous(memory_format=torch.channels_last)) for net, own in streams], 1)
