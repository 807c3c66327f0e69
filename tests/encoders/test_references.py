"""Our vectors against those of each model's own library, in float32."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from samples import MINILM, NOTES, cosines, photo, tone
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import polyvec
from polyvec.encoders.downloading import locate

TEXTS = [*NOTES.values(), "", "a", "  spaced  out \n", "Größe 東京 😀 [SEP]", "0123 4567 !!!", "the " * 100]
large = pytest.mark.large


def pictures():
    names = ["chelsea.png", "astronaut.png", "page.png", "hubble_deep_field.jpg"]
    return [*map(photo, names), Image.new("RGB", (300, 200), "white")]


@pytest.mark.parametrize(
    ("name", "passage", "query"),
    [
        ("minilm", "", ""),
        ("e5-small", "passage: ", "query: "),
        pytest.param("mpnet", "", "", marks=large),
        pytest.param("multilingual-minilm", "", "", marks=large),
        pytest.param("distilbert/distilbert-base-uncased", "", "", marks=large),
    ],
)
def test_text_models(name, passage, query):
    ours = polyvec.load(name)
    reference = SentenceTransformer(str(ours.files.folder))
    expected = reference.encode(TEXTS, prompt=passage)
    assert ours.splitter.limit == reference.max_seq_length
    assert cosines(ours.encode(TEXTS), expected).min() > 0.999
    assert cosines(ours.encode_queries(TEXTS), reference.encode(TEXTS, prompt=query)).min() > 0.999
    assert polyvec.load(name, precision="float32").encode(TEXTS) == pytest.approx(expected, abs=1e-4)


def test_half_precision_as_a_gpu_runs_it():
    expected = SentenceTransformer(MINILM).encode(TEXTS)
    assert cosines(polyvec.load(MINILM, precision="float16").encode(TEXTS), expected).min() > 0.999


def test_a_folder_with_its_own_pooling_dense_layer_and_prompts():
    pooling = modules.Pooling(384, pooling_mode=("cls", "max", "lasttoken", "mean"), include_prompt=False)
    layers = [
        modules.Transformer(MINILM, max_seq_length=120),
        pooling,
        modules.Dense(4 * 384, 32),
        modules.Normalize(),
    ]
    reference = SentenceTransformer(modules=layers, prompts={"query": "ask: ", "document": "tell me: "})
    reference.save("own")
    ours = polyvec.load("own", precision="float32")
    assert ours.encode(TEXTS) == pytest.approx(reference.encode_document(TEXTS), abs=1e-4)
    assert ours.encode_queries(TEXTS) == pytest.approx(reference.encode_query(TEXTS), abs=1e-4)


def test_e5_keeps_its_prefixes_in_a_folder_of_any_name():
    shutil.copytree(locate("e5-small").folder, "mine")
    assert np.array_equal(polyvec.load("mine").encode(TEXTS), polyvec.load("e5-small").encode(TEXTS))


@pytest.mark.parametrize("name", ["tiny_siglip", "tiny_clip", pytest.param("siglip2", marks=large)])
@torch.inference_mode()
def test_joint_models(name, request):
    ours = polyvec.load(request.getfixturevalue(name) if name.startswith("tiny") else name)
    folder, texts = ours.files.folder, ["A Cat", "an astronaut in an orange suit", ""]
    padding = (
        {"padding": True} if "clip" in name else {"padding": "max_length", "max_length": ours.splitter.limit}
    )
    ids = transformers.AutoTokenizer.from_pretrained(folder)(
        [text.lower() for text in texts], **padding
    ).input_ids
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(pictures(), return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(folder)(input_ids=torch.tensor(ids), **pixels)
    assert cosines(ours.encode(texts), expected.text_embeds).min() > 0.999
    assert cosines(ours.encode(pictures()), expected.image_embeds).min() > 0.999


@pytest.mark.parametrize("name", ["dinov2-small", pytest.param("google/vit-base-patch16-224", marks=large)])
@torch.inference_mode()
def test_transformers_picture_models(name):
    ours = polyvec.load(name)
    pixels = transformers.AutoImageProcessor.from_pretrained(ours.files.folder)(
        pictures(), return_tensors="pt"
    )
    expected = transformers.AutoModel.from_pretrained(ours.files.folder)(**pixels).last_hidden_state[:, 0]
    assert cosines(ours.encode(pictures()), expected).min() > 0.999


@torch.inference_mode()
def test_timm_model_from_files():
    reference = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference))
    paths = [Path(f"{number}.png") for number in range(len(pictures()))]
    for picture, path in zip(pictures(), paths, strict=True):
        picture.save(path)
    expected = reference(torch.stack([transform(picture) for picture in pictures()]))
    assert cosines(polyvec.load("timm/resnet18.a1_in1k").encode(paths), expected).min() > 0.999


@torch.inference_mode()
def test_a_transformers_sound_model():
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    reference = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=[16] * 7, **sizes)).eval()
    extractor = transformers.Wav2Vec2FeatureExtractor()
    reference.save_pretrained("ears")
    extractor.save_pretrained("ears")
    expected = reference(
        **extractor(tone(1), sampling_rate=16_000, return_tensors="pt")
    ).last_hidden_state.mean(1)
    assert cosines(polyvec.load("ears").encode([tone(1)]), expected).min() > 0.999


@torch.inference_mode()
def test_whisper_s_spectrum_states_and_logits():
    ours = polyvec.load("whisper-tiny", precision="float32", device="cpu")
    wave = tone(3) * np.linspace(0, 1, 48_000, dtype=np.float32)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(ours.files.folder)
    mel = extractor(wave, sampling_rate=16_000, return_tensors="pt").input_features
    tokens = [50258, 50259, 50359, 50364, 400]
    reference = transformers.WhisperForConditionalGeneration.from_pretrained(ours.files.folder)
    expected = reference(mel, decoder_input_ids=torch.tensor([tokens])).logits[0]
    assert (ours.log_mel(wave) - mel[0].T).abs().max() < 1e-3
    memories = ours._decoder.remember(ours._encoder(mel[0].T)[1][None], len(tokens))
    logits = torch.cat([ours._decoder([token], place, memories) for place, token in enumerate(tokens)])
    assert (logits - expected).abs().max() < 0.01
