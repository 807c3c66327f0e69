"""The command that opens the web page."""

import sys
import threading
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.options import ComputeOptions, StorePath, given, open_store


def serve(
    model: str | None = None,
    /,
    *,
    store: StorePath = None,
    port: int | None = None,
    host: str = "127.0.0.1",
    no_browser: Annotated[bool, Parameter(show_default=False)] = False,
    compute: ComputeOptions = None,
) -> None:
    """Open a web page to search, map and label the store, with an HTTP API under it.

    Parameters
    ----------
    model
        Word vectors or topics to explore, or any model of text for /v1/embeddings.
    port
        By default 8420, or any free one if that is taken.
    host
        The address to listen on. Any but this machine's own needs a token, which is made and printed.
    no_browser
        Only print the address.
    """
    import webbrowser

    from polyvec.web import server

    def ready(address: str) -> None:
        show.say(f"Serving at {address} until Ctrl-C.")
        sys.stdout.flush()
        if not no_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        server.serve(open_store(store, compute), model, host, port, ready, **given(compute))
