"""A convolutional GAN (Radford et al., 2016) with spectral normalisation (Miyato et al., 2018)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.utils.parametrizations import spectral_norm

LATENT = 64


class Players(nn.Module):
    """A picture's side is a few cells, doubled several times and then trimmed."""

    def __init__(self, side: int, channels: int, width: int) -> None:
        super().__init__()
        doublings = max(1, math.ceil(math.log2(side / 7)))
        cells, widths = (
            math.ceil(side / 2**doublings),
            [width << min(level, 3) for level in range(doublings + 1)],
        )
        self.side, grown, judged = side, list[nn.Module](), list[nn.Module]()
        for narrow, wide in pairwise(widths):
            grown[:0] = [
                nn.BatchNorm2d(wide),
                nn.ReLU(),
                nn.ConvTranspose2d(wide, narrow, 4, 2, 1, bias=False),
            ]
            judged += [spectral_norm(nn.Conv2d(narrow, wide, 4, 2, 1)), nn.LeakyReLU(0.2)]
        self.generator = nn.Sequential(
            nn.Linear(LATENT, widths[-1] * cells**2),
            nn.Unflatten(1, (-1, cells, cells)),
            ChannelsLast(),
            *grown,
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, channels, 3, padding=1),
        )
        self.discriminator = nn.Sequential(
            ChannelsLast(),
            spectral_norm(nn.Conv2d(channels, width, 3, padding=1)),
            nn.LeakyReLU(0.2),
            *judged,
            nn.Flatten(),
            nn.Linear(widths[-1] * (side >> doublings) ** 2, 1),
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, noise: Tensor) -> Tensor:
        """(batch, LATENT) to (batch, channels, side, side), from 0 to 1."""
        return self.generator(noise)[..., : self.side, : self.side].float().sigmoid()

    def loss(self, real: Tensor) -> Tensor:
        """The discriminator's. One pass back serves both players (Shen et al., 2021): for each sample, the
        gradient of the generator's loss is that of the discriminator's times -exp(-score).
        """
        fake = self(torch.randn(len(real), LATENT, device=real.device))
        trusted, doubted = self.discriminator(2 * torch.cat([real, fake]) - 1).float().chunk(2)
        ratios = -(-doubted.detach().clamp(min=-30)).exp()[..., None, None]
        fake.register_hook(lambda gradient: gradient * ratios)
        return softplus(-trusted).mean() + softplus(doubted).mean()


class ChannelsLast(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.contiguous(memory_format=torch.channels_last)
