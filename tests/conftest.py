import json

import pytest
import torch
import transformers
from samples import MINILM, NOTES, write_files

import polyvec
from polyvec.cli.app import run
from polyvec.encoders.downloading import locate

TINY = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("POLYVEC_STORE", raising=False)


@pytest.fixture(scope="session")
def minilm():
    return polyvec.load(MINILM)


def tiny_joint_model(folder, family):
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(MINILM).folder)
    text = TINY | {"vocab_size": len(tokenizer), "max_position_embeddings": 16}
    text |= {
        "bos_token_id": tokenizer.cls_token_id,
        "eos_token_id": tokenizer.sep_token_id,
        "pad_token_id": 0,
    }
    config = getattr(transformers, f"{family}Config")(
        text_config=text, vision_config=TINY | {"image_size": 32, "patch_size": 8}
    )
    model = transformers.AutoModel.from_config(config)
    if family == "Siglip":
        model.logit_scale.data.fill_(3)
        processor = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    else:
        processor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    for part in (model, tokenizer, processor):
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The real architecture and file layout, with random weights."""
    return tiny_joint_model(tmp_path_factory.mktemp("siglip"), "Siglip")


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    return tiny_joint_model(tmp_path_factory.mktemp("clip"), "CLIP")


@pytest.fixture
def notes(tmp_path):
    return write_files(tmp_path / "notes", NOTES)


@pytest.fixture
def store(tmp_path):
    return polyvec.Store(tmp_path / "store")


@pytest.fixture
def command(capsys):
    """Run a command line, check its exit status, and give what it printed: parsed, after --json."""

    def run_checked(*arguments, status=0):
        capsys.readouterr()
        got = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert got == status, err
        if status:
            return err
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out + err

    return run_checked
