"""The commands and their exit statuses. Each imports the library when it runs, so --help answers at once."""

import gc
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from polyvec.cli import catalogue, groups, pictures, predict, show, store, vectors, words
from polyvec.cli.evaluate import evaluate
from polyvec.cli.explain import explain
from polyvec.cli.filters import filters
from polyvec.cli.generate import generate
from polyvec.cli.search import search
from polyvec.cli.serve import serve
from polyvec.core.errors import PolyvecError, UsageError, is_interruption

app = App(
    name="polyvec",
    help="Turn text, images, audio and video into vectors, and search them.",
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)

app.command(store.index, sort_key=1)
app.command(search, sort_key=2)
app.command(store.status, sort_key=3)
app.command(serve, sort_key=4)
app.command(vectors.embed, sort_key=5)
# By its address, since making its options would add a quarter to every other command's start.
app.command("polyvec.cli.train:train", name="train", help="Train a model on your own data.", sort_key=6)
app.command(predict.predict, sort_key=7)
app.command(evaluate, sort_key=8)
app.command(explain, sort_key=9)
app.command(generate, sort_key=10)
app.command(predict.classify, sort_key=11)
app.command(words.similar, sort_key=12)
app.command(words.topics, sort_key=13)
app.command(pictures.caption, sort_key=14)
app.command(pictures.ask, sort_key=15)
app.command(pictures.detect, sort_key=16)
app.command(pictures.segment, sort_key=17)
app.command(pictures.stylize, sort_key=18)
app.command(filters)
app.command(groups.cluster, sort_key=20)
app.command(groups.duplicates, sort_key=21)
app.command(vectors.export, sort_key=22)
app.command(catalogue.models, sort_key=23)


def run(arguments: list[str]) -> int:
    """Run a command line, and give its exit status."""
    try:
        with show.notices():
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (UsageError, CycloptsError) as error:
        show.error(error)
        return 2
    except BrokenPipeError:  # as in `polyvec search ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (PolyvecError, OSError) as error:
        show.error(error)
        return 1
    except MemoryError as error:
        show.error(f"There is not enough memory for this. {error}")
        return 1
    except BaseException as error:
        if not is_interruption(error):
            raise
        show.error("Interrupted.")
        return 130
    return 0


def main() -> None:
    gc.set_threshold(100_000)  # by default, the collector takes a tenth of the time that big imports do
    status = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # everything is saved; this neither waits for a reading thread nor tears PyTorch down
