"""Spectrograms on the mel scale."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polyvec.core.arrays import SAMPLE_RATE, Matrix, Wave

FEW_FRAMES = 32  # too few for BLAS to start threads, which would fight with those that read and encode


def spectrogram(wave: Wave, window: int, hop: int) -> Matrix:
    """Power (frames, window / 2 + 1) under a Hann window; frame n is centred on sample n * hop."""
    frames = sliding_window_view(np.pad(wave, window // 2, "reflect"), window)[::hop]
    spectrum = np.fft.rfft(frames * np.hanning(window + 1)[:-1].astype(np.float32))
    return np.square(np.abs(spectrum), dtype=np.float32)


@cache
def mel_bank(window: int, bands: int) -> Matrix:
    """Triangles (bins, bands) of equal area on Slaney's scale: linear to 1 kHz, then logarithmic."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    hertz = np.fft.rfftfreq(window, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.stack(triangles, axis=1) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def log_mel(wave: Wave, bands: int) -> Matrix:
    """Decibels (frames, bands) for windows of 25 ms every 10 ms, down to 80 below the loudest."""
    power, bank = spectrogram(wave, 400, 160), mel_bank(400, bands)
    energy = np.concatenate([power[at : at + FEW_FRAMES] @ bank for at in range(0, len(power), FEW_FRAMES)])
    levels = 10 * np.log10(np.maximum(energy, np.float32(1e-10)))
    return np.maximum(levels, levels.max() - 80)


def cepstra(levels: Matrix) -> Matrix:
    """The orthonormal cosine transform of each frame's bands (Davis and Mermelstein, 1980)."""
    from scipy.fft import dct

    return dct(levels, norm="ortho")
