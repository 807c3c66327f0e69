import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from conftest import TINY
from PIL import Image
from samples import MINILM, photo
from torch.nn.functional import softplus

import polyvec
from polyvec import Gan, Stylizer
from polyvec.encoders.downloading import locate
from polyvec.nets.trainable.adversarial import LATENT, Players
from polyvec.nets.trainable.loop import seeded


def test_one_pass_gives_each_player_its_own_gradient():
    players, real = Players(14, 3, 4).eval(), torch.rand(5, 3, 14, 14)
    with seeded(0):
        players.loss(real).backward()
    with seeded(0):
        trusted, doubted = (
            players.discriminator(2 * own - 1) for own in (real, players(torch.randn(5, LATENT)))
        )
    losses = {
        players.generator: softplus(-doubted).mean(),
        players.discriminator: (softplus(-trusted) + softplus(doubted)).mean(),
    }
    for player, loss in losses.items():
        wanted = torch.autograd.grad(loss, [*player.parameters()], retain_graph=True)
        torch.testing.assert_close([own.grad for own in player.parameters()], list(wanted))


def test_a_gan_learns_and_its_seeds_repeat(command):
    Path("stripes").mkdir()
    for number, level in enumerate(np.random.default_rng(0).integers(180, 255, 40)):
        Image.fromarray(np.pad(np.full((5, 10), level, np.uint8), ((0, 5), (0, 0)))).save(
            f"stripes/{number}.png"
        )
    [facts] = command("train", "gan", "stripes", "-o", "m", "--width", 8, "--epochs", 250, "--json")
    assert "`polyvec generate`" in command("embed", "stripes", "--model", "m", "-o", "v.npy", status=1)
    assert (facts["read"], len([*Path("m.samples").glob("*.png")])) == (40, 20)
    model = polyvec.load("m")
    made = np.array(model.generate(20, seed=1))
    assert made.shape == (20, 10, 10)
    assert made[:, :5].mean() > made[:, 5:].mean() + 100
    [first] = command("generate", "m", "-n", 9, "-o", "a.png", "--json")
    command("generate", "m", "-n", 9, "-o", "each", "--seed", first["seed"])
    assert np.array_equal(
        Image.open("a.png").convert("L").crop((12, 0, 22, 10)), Image.open("each/00002.png")
    )
    assert json.loads(Path("a.json").read_text()) == [first]
    assert "does not apply" in command("generate", "m", "--prompt", "a dog", "-o", "b.png", status=2)
    assert "Give -o" in command("generate", "m", status=2)


def test_an_interpolation_moves_in_small_steps():
    model = Gan(width=4, epochs=30).fit(np.random.default_rng(0).integers(0, 255, (12, 17, 21, 3), np.uint8))
    apart, walk = (
        np.abs(np.diff(np.array(model.generate(16, seed=0, interpolate=own), float), axis=0))
        for own in (False, True)
    )
    assert walk.shape == (15, 17, 17, 3)
    assert 0 < walk.mean() < apart.mean() / 2


def correlation(one, other):
    small = (
        np.asarray(own.convert("L").resize((16, 12), Image.Resampling.BOX)).ravel() for own in (one, other)
    )
    return np.corrcoef(*small)[0, 1]


@pytest.mark.parametrize("model", ["resnet18", pytest.param("timm/vgg16.tv_in1k", marks=pytest.mark.large)])
def test_style_is_taken_and_the_content_kept(command, model):
    content, style = photo("coffee.png"), photo("brick.png")
    content.save("a.jpg")
    style.save("style.png")
    [facts] = command(
        "stylize", "a.jpg", "--style", "style.png", "-o", "out.png", "--size", 96, "--model", model, "--json"
    )
    assert facts["style_loss"] < facts["style_loss_before"] / 5
    assert (Image.open("out.png").size, json.loads(Path("out.json").read_text())) == ((96, 64), [facts])
    assert correlation(content, Image.open("out.png")) > 0.5
    assert "one of the inputs" in command(
        "stylize", "a.jpg", "--style", "style.png", "-o", "style.png", status=1
    )


def test_a_texture_starts_from_seeded_noise():
    one, again, other = (
        Stylizer(model="resnet18", size=48, steps=25, seed=seed).stylize(None, photo("brick.png"))
        for seed in (0, 0, 1)
    )
    assert one.picture == again.picture != other.picture
    assert one.style_loss[1] < one.style_loss[0] / 2


def test_a_diffusers_pipeline_paints_what_diffusers_paints(command):
    import diffusers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(MINILM).folder, model_max_length=16)
    blocks = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}
    pipeline = diffusers.StableDiffusionPipeline(
        diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **blocks
        ),
        transformers.CLIPTextModel(
            transformers.CLIPTextConfig(**TINY, vocab_size=len(tokenizer), bos_token_id=101, eos_token_id=102)
        ),
        tokenizer,
        diffusers.UNet2DConditionModel(
            8,
            down_block_types=["CrossAttnDownBlock2D"] * 2,
            up_block_types=["CrossAttnUpBlock2D"] * 2,
            cross_attention_dim=32,
            attention_head_dim=2,
            **blocks,
        ),
        diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipeline.save_pretrained("sd")
    command(
        "generate",
        "sd",
        "--prompt",
        "a dog",
        "--seed",
        3,
        "--steps",
        2,
        "--precision",
        "float32",
        "-o",
        "dog.png",
    )
    generator = torch.Generator().manual_seed(int(np.random.default_rng(3).integers(2**62)))
    [theirs] = pipeline("a dog", num_inference_steps=2, generator=generator).images
    assert np.abs(np.asarray(Image.open("dog.png"), int) - np.asarray(theirs)).max() <= 1
    assert "Shorten the prompt" in command(
        "generate", "sd", "--prompt", "a dog " * 20, "-o", "long.png", status=2
    )
