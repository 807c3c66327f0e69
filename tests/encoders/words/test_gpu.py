"""The Triton kernel: on a GPU if there is one, and else in Triton's interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from samples import topic_lines, topic_purity

import polyvec

pytest.importorskip("triton")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def run_fresh(script, interpreted=DEVICE == "cpu"):
    """Triton reads its switch on import, so these tests have a process of their own."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "TRITON_INTERPRET": str(int(interpreted)),
    }
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize("cbow", [False, True])
def test_a_tile_follows_the_gradient(cbow):
    random = np.random.default_rng(0)
    inputs, outputs = random.normal(0, 0.2, (2, 20, 32)).astype(np.float32)
    words, draws, reaches = random.integers(0, 20, 14), random.integers(0, 20, 16), random.integers(1, 6, 14)
    lines = np.array([0] * 9 + [1] + [2] * 4)
    arrays = [
        inputs,
        outputs,
        *(array.astype(np.int32) for array in (words, lines, reaches, draws)),
        np.zeros((1, 2), "f"),
    ]
    np.savez("in.npz", *arrays)
    run_fresh(
        "import numpy, torch; from polyvec.encoders.words.gpu_kernel import train_tiles;"
        f"arrays = [torch.tensor(array, device={DEVICE!r}) for array in numpy.load('in.npz').values()];"
        f"train_tiles[(1,)](*arrays, 14, 1, 0.1, 0.1, 5.0, WIDTH=32, BLOCK=16, AROUND=32, CBOW={cbow});"
        "numpy.savez('out.npz', *(array.cpu() for array in arrays))"
    )

    new_inputs, new_outputs, loss, predictions = inputs.copy(), outputs.copy(), 0, 0
    for centre, word in enumerate(words):
        near = [
            words[n]
            for n in range(14)
            if 0 < abs(n - centre) <= reaches[centre] and lines[n] == lines[centre]
        ]
        for group in filter(None, [near] if cbow else [[neighbour] for neighbour in near]):
            x, predictions = inputs[group].mean(0), predictions + 1
            for target, label, weight in [
                (word, 1, 1),
                *((other, 0, 5 / 16) for other in draws if other != word),
            ]:
                chance = 1 / (1 + np.exp(-x @ outputs[target]))
                loss -= weight * np.log(chance if label else 1 - chance)
                np.add.at(new_inputs, group, 0.1 * weight * (label - chance) * outputs[target])
                new_outputs[target] += 0.1 * weight * (label - chance) * x
    got = list(np.load("out.npz").values())
    assert got[0] == pytest.approx(new_inputs, abs=2e-3)
    assert got[1] == pytest.approx(new_outputs, abs=2e-3)
    assert got[-1][0] == pytest.approx([loss, predictions], rel=2e-3)


@pytest.mark.parametrize(("architecture", "window"), [("skipgram", 5), ("cbow", 10)])
def test_training_finds_the_planted_topics_at_the_cpu_s_loss(architecture, window):
    settings = {"dim": 20, "sample": 0, "epochs": 2, "architecture": architecture, "window": window}
    run_fresh(
        f"import polyvec, samples; model = polyvec.Word2Vec(device='cuda', **{settings});"
        "model.fit(samples.topic_lines(250)).save('m')"
    )
    model = polyvec.load("m")
    assert topic_purity(model) == 1
    assert model.losses_[-1] == pytest.approx(
        polyvec.Word2Vec(**settings).fit(topic_lines(250)).losses_[-1], rel=0.1
    )


def test_the_kernel_compiles_for_an_h100():
    run_fresh(
        """
import triton
from triton.backends.compiler import GPUTarget
from polyvec.encoders.words.gpu_kernel import train_tiles
types = ["*fp32"] * 2 + ["*i32"] * 4 + ["*fp32", "i32", "i32", "fp32", "fp32", "fp32"] + ["constexpr"] * 4
for cbow in (False, True):
    constants = {"WIDTH": 384, "BLOCK": 128, "AROUND": 32, "CBOW": cbow}
    source = triton.compiler.ASTSource(train_tiles, dict(zip(train_tiles.arg_names, types)), constants)
    assert triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 8, "num_stages": 1}).asm["cubin"]
""",
        interpreted=False,
    )


def test_other_settings_run_on_the_cpu_and_say_so(caplog):
    assert (
        topic_purity(polyvec.Word2Vec(device="cuda", loss="hierarchical", sample=0).fit(topic_lines())) == 1
    )
    assert "Training on the CPU" in caplog.text
