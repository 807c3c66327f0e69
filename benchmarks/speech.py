"""Word error rate and speed beside transformers' pipeline, and words invented for sounds that have none."""

import re
import wave

import jiwer
import numpy as np
from common import LIBRIVOX, WHISPER, WORK, line, race, rows, unpacked
from transformers import pipeline

import polyvec


def samples(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def words(text):
    return " ".join(re.findall(r"[a-z']+", text.lower().replace("mr.", "mister")))


def compare(name, paths, truth, **options):
    def peer(**generate):
        waves = (samples(path).astype(np.float32) / 32768 for path in paths)
        return [recogniser(wave, generate_kwargs=generate, **options)["text"] for wave in waves]

    seconds, texts = race(
        {
            "pipeline": peer,
            "pipeline, greedy": lambda: peer(num_beams=1),
            "polyvec": lambda: [
                " ".join(phrase.text for phrase in whisper.transcribe(path)) for path in paths
            ],
        }
    )
    for system, time in seconds.items():
        error = jiwer.wer(truth, list(map(words, texts[system])))
        line(name, system, error, f"{time:.1f} s", f"{time / seconds['polyvec']:.1f}x")


whisper, recogniser = polyvec.load(WHISPER), pipeline("automatic-speech-recognition", WHISPER)
spoken = re.findall(r"<s> (.*) </s> \((.*)\)", (LIBRIVOX / "transcription").read_text())
truth, clips = [text for text, _ in spoken], [LIBRIVOX / f"{name}.wav" for _, name in spoken]
whisper.transcribe(clips[0])
line("Input", "System", "Word error rate", "Time", "Time / polyvec's")
compare("Five clips, 25 s", clips, truth)

order = np.random.default_rng(0).permutation(np.arange(25) % 5)
WORK.mkdir(exist_ok=True)
with wave.open(str(WORK / "long.wav"), "wb") as file:
    file.setparams((1, 2, 16_000, 0, "NONE", ""))
    file.writeframes(np.concatenate([samples(clips[n]) for n in order]).tobytes())
compare(
    "The clips shuffled, 2 min",
    [WORK / "long.wav"],
    [" ".join(truth[n] for n in order)],
    return_timestamps=True,
)

folder = unpacked("audio/esc10.tar.gz")
sounds = rows(folder / "labels.tsv")
invented = [phrases for row in sounds if (phrases := whisper.transcribe(folder / row["file"]))]
line("ESC-10: clips with words", f"{len(invented)} of {len(sounds)}", *invented)

vectors = whisper.encode([folder / row["file"] for row in sounds])
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
labels, tested = np.array([row["label"] for row in sounds]), np.array([row["fold"] == "3" for row in sounds])
nearest = (vectors[tested] @ vectors[~tested].T).argmax(1)
line(
    "ESC-10 fold 3: the nearest sound has the same label", np.mean(labels[~tested][nearest] == labels[tested])
)
