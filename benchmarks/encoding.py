"""Encoding speed and agreement with float32, beside sentence-transformers and transformers.

Both sides take the best device present. Each runs once to warm up, then three times in turn.
"""

import subprocess
import sys

import numpy as np
import torch
from common import DATA, MINILM, SIGLIP, WORK, coco, cranfield, line, race, rows, worst_cosine
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoProcessor

import polyvec

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HALF = torch.float16 if DEVICE == "cuda" else torch.bfloat16


def compare(name, inputs, encoders):
    for encode in encoders.values():
        encode(inputs[:16])
    runners = {label: lambda encode=encode: encode(inputs) for label, encode in encoders.items()}
    seconds, vectors = race(runners, 3 if len(inputs) > 1 else 21)
    default, half, ours, ours_exact = seconds.values()
    rates = [f"{len(inputs) / time:,.1f}" for time in seconds.values()]
    ratios = [f"{ratio:.1f}x" for ratio in (default / ours, half / ours, default / ours_exact)]
    line(
        f"{name} ({len(inputs):,})",
        *rates,
        *ratios,
        f"{worst_cosine(vectors['peer'], vectors['polyvec']):.5f}",
    )


def ours(model):
    return {"polyvec": polyvec.load(model).encode, "float32": polyvec.load(model, precision="float32").encode}


def siglip(dtype):
    model = AutoModel.from_pretrained(SIGLIP, dtype=dtype).to(DEVICE)
    processor = AutoProcessor.from_pretrained(SIGLIP)

    @torch.inference_mode()
    def encode(paths):
        parts = []
        for start in range(0, len(paths), 16):
            pictures = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
            pixels = processor(images=pictures, return_tensors="pt").to(DEVICE, dtype)
            parts.append(model.get_image_features(**pixels).pooler_output.float().cpu().numpy())
        return np.concatenate(parts)

    return encode


def large_photos():
    photo = Image.open(DATA / "formats/phone.heic").convert("RGB")
    paths = [WORK / f"large-{angle}.jpg" for angle in range(0, 160, 10)]
    for angle, path in enumerate(paths):
        photo.rotate(10 * angle).save(path, quality=90, icc_profile=None, exif=b"")
    return paths


def whole_command(sentences):
    (texts := WORK / "sentences.txt").write_text("\n".join(sentences))
    script = (
        "import numpy, sentence_transformers as st;"
        f"model = st.SentenceTransformer({MINILM!r}, local_files_only=True);"
        f"numpy.save({str(WORK / 'peer.npy')!r}, model.encode(open({str(texts)!r}).read().split('\\n')))"
    )
    commands = {"peer": ["-c", script], "polyvec": ["-m", "polyvec", "embed", texts, "-o", WORK / "ours.npy"]}
    seconds, _ = race(
        {
            name: lambda command=command: subprocess.run(
                [sys.executable, *command], check=True, capture_output=True
            )
            for name, command in commands.items()
        }
    )
    peer, own = seconds.values()
    line(
        f"Whole command, {len(sentences):,} sentences", f"{peer:.1f} s", f"{own:.1f} s", f"{peer / own:.1f}x"
    )


line(
    "Inputs a second",
    "peer",
    "peer, half",
    "polyvec",
    "polyvec, float32",
    "/ peer",
    "/ half",
    "float32 / peer",
    "worst cosine",
)
text = {
    "peer": SentenceTransformer(MINILM).encode,
    "half": SentenceTransformer(MINILM, model_kwargs={"dtype": HALF}).encode,
}
text |= ours(MINILM)
splitter = polyvec.load(MINILM).splitter
news = " ".join(row["text"] for row in rows(DATA / "text/bbc-news.tsv.gz")[-400:]).split(". ")
abstracts = [row["text"] for row in rows(cranfield()[0]) if len(row["text"]) > 800]
compare("Sentences, news", [sentence for sentence in news if len(sentence) < 600][:2000], text)
compare(
    "Sentences, captions",
    [row["en"] for row in rows(DATA / "translation/multi30k-en-de.tsv.gz")[:2000]],
    text,
)
compare(
    "Long passages", [abstract for abstract in abstracts if len(splitter.split([abstract])) == 1][:300], text
)
compare("One sentence", news[:1], text)

pictures = {"peer": siglip(torch.float32), "half": siglip(HALF)} | ours(SIGLIP)
photos = sorted(coco()[0].iterdir())
compare("Photos, COCO", photos[-48:], pictures)
compare("Photos, 12 megapixels", large_photos(), pictures)
compare("One photo", photos[:1], pictures)
whole_command(news[:10])
whole_command(news[:6000])
