import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

from polyvec.core.compute import Compute
from polyvec.nets.attention import Packing, self_attention
from polyvec.nets.linear import Linear
from polyvec.nets.runtime import Runtime
from polyvec.nets.voice import VoiceDetector


@pytest.mark.parametrize("use_kernel", [True, False])
@pytest.mark.parametrize(("heads", "width", "spread"), [(3, 32, 1), (2, 64, 6), (1, 8, 1), (2, 26, 1)])
def test_packed_attention_is_softmax_attention_within_each_sequence(use_kernel, heads, width, spread):
    torch.manual_seed(0)
    lengths = [257, 33, 33, 16, 1, 2, 15, 64]
    qkv = (spread * torch.randn(sum(lengths), 3 * heads * width)).bfloat16()
    expected = []
    for sequence in qkv.double().split(lengths):
        query, key, value = sequence.view(-1, 3, heads, width).permute(1, 2, 0, 3)
        expected.append(((query @ key.mT / width**0.5).softmax(-1) @ value).transpose(0, 1).flatten(1))
    got = self_attention(qkv, Packing(lengths, use_kernel), heads)
    assert (got - torch.cat(expected)).abs().max() < 0.03 * spread


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1), ("float16", 0.02)]
)
def test_linear_with_gelu_or_a_residual(precision, tolerance):
    torch.manual_seed(0)
    runtime = Runtime(Compute(device="cpu", precision=precision))
    weight, bias, x, residual = (
        torch.randn(24, 16) / 4,
        torch.randn(24),
        torch.randn(5, 16),
        torch.randn(5, 24),
    )
    plain = x @ weight.T + bias
    assert (Linear(weight, bias, runtime, "gelu")(x) - functional.gelu(plain)).abs().max() < tolerance
    assert (
        Linear(weight, bias, runtime)(x, runtime.place(residual)) - plain - residual
    ).abs().max() < tolerance


def test_streams_use_one_core_each_and_leave_the_caller_alone():
    before = torch.get_num_threads()
    assert (
        Runtime(Compute(device="cpu", threads=3)).map(lambda _: torch.get_num_threads(), range(9)) == [1] * 9
    )
    assert torch.get_num_threads() == before


def test_the_voice_detector_gives_silero_s_own_probabilities():
    time = np.arange(40_000) / 16_000
    wave = (np.sin(2 * np.pi * 120 * time * (1 + time / 9)) ** 9 * np.sin(7 * time)).astype(np.float32)
    np.save("wave.npy", wave)
    # In another process, because importing silero_vad changes PyTorch's threads.
    script = (
        "import numpy, silero_vad, torch; wave = torch.from_numpy(numpy.load('wave.npy'));"
        "numpy.save('voice.npy', silero_vad.load_silero_vad().audio_forward(wave, 16000)[0].detach())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    with torch.inference_mode():
        assert VoiceDetector()(torch.from_numpy(wave)).numpy() == pytest.approx(
            np.load("voice.npy"), abs=1e-4
        )
