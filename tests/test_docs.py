"""The manual is true: its examples run, its options exist and its links lead somewhere."""

import os
import re
import shlex
from contextlib import ExitStack

import pytest
from huggingface_hub import constants
from manual import PAGES, anchors_of, blocks_of, code_in, examples_of, links_of, prose_of
from manual_samples import write_inputs
from serving import serving

from polyvec.cli.app import app
from polyvec.core.catalogue import FORMULAS, TRAINED
from polyvec.core.schedule import Schedule
from polyvec.core.settings import Settings
from polyvec.encoders.compressor_settings import CompressorSettings
from polyvec.tasks.paint.settings import StyleSettings

# These pages need no pretrained model.
LIGHT = {"counts.md", "filters.md", "gensim.md", "grammar.md", "text.md", "topics.md", "words.md"}
# These begin where a reader already has a store.
AFTER_INDEXING = {"groups.md"}
NOT_RUN = {
    "^dask |tcp://": "store/test_workers.py runs these on a scheduler of its own",
    "^export AWS_|s3://": "store/test_bucket.py runs these on a server of its own",
    "^polyvec generate PIPELINE": "real pipelines take gigabytes; tasks/test_painting.py runs a tiny one",
}
USUAL_ADDRESS = "http://127.0.0.1:8420/"


def is_run(example):
    return not any(re.search(pattern, example.text) for pattern in NOT_RUN)


def arguments_of(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "polyvec", f"{line} cannot be run here. Give the reason in NOT_RUN."
    return list(map(os.path.expanduser, arguments))


def parse(line):
    """Raises for an unknown command or option, or a missing argument."""
    return app.parse_args(arguments_of(line), exit_on_error=False, print_error=False)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def brief_training(monkeypatch):
    """By default a network takes hundreds of steps, however little the data; and 1,024 components would
    need as many seconds of video."""
    check = Settings.__post_init__

    def shorten(settings):
        check(settings)
        if isinstance(settings, Schedule):
            settings.epochs = 1
        if isinstance(settings, StyleSettings):
            settings.size, settings.steps = 64, 2
        if isinstance(settings, CompressorSettings):
            settings.dim = 8

    monkeypatch.setattr(Settings, "__post_init__", shorten)


@pytest.mark.usefixtures("home", "brief_training")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page in LIGHT else pytest.mark.large)
        for page in PAGES
        if any(map(is_run, examples_of(page)))
    ],
)
def test_a_pages_examples_run_in_order(page, command):
    examples = ["polyvec index ~/archive"] * (page in AFTER_INDEXING)
    examples = [*(("console", own) for own in examples), *filter(is_run, examples_of(page))]
    whole = "\n".join(text for _, text in examples)
    assert "://" not in whole.replace(USUAL_ADDRESS[:-1], ""), "A test contacts only servers that it started."
    assert "--scheduler" not in whole.replace("--scheduler local", "")
    write_inputs(whole)
    names, address = {}, None
    with ExitStack() as servers:
        for language, text in examples:
            if language == "python":
                assert address or USUAL_ADDRESS not in text, "No example has started that server."
                exec(compile(text.replace(USUAL_ADDRESS, str(address)), page, "exec"), names)
            elif (arguments := arguments_of(text))[0] == "serve":
                address, _ = servers.enter_context(serving(*arguments[1:]))
            else:
                command(*arguments)
                if "-o" in arguments:
                    assert os.path.exists(arguments[arguments.index("-o") + 1]), text


@pytest.mark.parametrize("page", PAGES)
def test_every_example_parses(page):
    for language, block in blocks_of(page):
        assert language in ("console", "python", "text"), "An example in another language would not be run."
        assert language != "console" or block.lstrip().startswith("$ ")
    for example in examples_of(page):
        if example.language == "python":
            compile(example.text, page, "exec")
        elif example.text.startswith("polyvec ") or is_run(example):
            parse(example.text)


def test_every_exception_is_still_needed():
    texts = [example.text for page in PAGES for example in examples_of(page)]
    assert [pattern for pattern in NOT_RUN if not any(re.search(pattern, own) for own in texts)] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_options_in_the_text_exist(page):
    option = re.compile(r"(?<![\w-])--[a-z][\w-]*")
    ours = [
        own for own in code_in(prose_of(PAGES[page])) if own.split()[0] in (*app, "polyvec") or own[0] == "-"
    ]
    assert {*option.findall(" ".join(ours))} <= {*option.findall(PAGES["commands.md"].read_text("utf-8"))}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0].removeprefix("docs/") for link in links_of("README.md")}
    assert PAGES.keys() - linked == {"README.md"}


def test_the_table_of_methods_is_whole_and_its_commands_parse():
    lines = [own for own in code_in(prose_of(PAGES["methods.md"])) if own.startswith("polyvec ")]
    for line in lines:
        parse(line)
    wanted = [
        *(f"polyvec train {kind} " for kind in TRAINED),
        *(f"--model {name} " for name in [*FORMULAS, "video"]),
        *(f"polyvec filter {name} " for name in app["filter"] if not name.startswith("-")),
    ]
    assert [own for own in wanted if not any(own in line for line in lines)] == []
