import re
import tarfile
from pathlib import Path

import jiwer
import numpy as np
import pytest
from samples import DATA, LIBRIVOX, needs, recordings, tone, write_media

import polyvec
from polyvec.read.files import read_file

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def whisper():
    return polyvec.load("openai/whisper-base")


def error_rate(phrases, repeats=1):
    truth = " ".join(re.findall(r"<s> (.*) </s>", (LIBRIVOX / "transcription").read_text()) * repeats)
    heard = " ".join(phrase.text for phrase in phrases).lower().replace("mr.", "mister")
    return jiwer.wer(truth, " ".join(re.findall(r"[a-z']+", heard)))


def test_recorded_speech_is_written_down(whisper):
    assert error_rate([phrase for path in recordings() for phrase in whisper.transcribe(path)]) < 0.03


def test_a_long_recording_loses_no_words_and_keeps_its_times(whisper):
    speech = [next(read_file(path)).content for path in recordings()]
    wave = np.concatenate([np.zeros(40 * 16_000, np.float32), *speech * 3])
    phrases = whisper.transcribe(write_media(Path("long.wav"), wave=wave))
    assert error_rate(phrases, 3) < 0.06
    assert phrases[0].start == pytest.approx(40, abs=1.5)
    assert phrases[-1].end == pytest.approx(len(wave) / 16_000, abs=1.5)


def test_silence_noise_and_music_give_no_words(whisper):
    notes = np.concatenate(
        [tone(0.5, hertz) + tone(0.5, hertz * 1.5) / 2 for hertz in (262, 330, 392, 523) * 8]
    )
    noise = np.random.default_rng(0).normal(0, 0.1, 160_000).astype(np.float32)
    assert [heard.phrases for heard in whisper.listen([np.zeros(160_000, np.float32), noise, notes])] == [
        []
    ] * 3


def test_barks_and_sneezes_give_no_words(whisper):
    with tarfile.open(needs(DATA / "audio/esc10.tar.gz")) as archive:
        archive.extractall(".", filter="data")
    rows = [line.split("\t") for line in Path("labels.tsv").read_text().splitlines()]
    waves = [next(read_file(Path(row[0]))).content for row in rows if row[1] in ("dog_bark", "person_sneeze")]
    assert [heard.phrases for heard in whisper.listen(waves)] == [[]] * 48
