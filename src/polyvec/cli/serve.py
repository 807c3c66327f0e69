"""The command that opens the web page."""

import sys
import threading
from contextlib import suppress

from polyvec.cli import show
from polyvec.cli.opening import open_store
from polyvec.cli.options import ComputeOptions, Flag, Json, StorePath, given


def serve(
    model: str | None = None,
    /,
    *,
    store: StorePath = None,
    port: int | None = None,
    host: str = "127.0.0.1",
    no_browser: Flag = False,
    json: Json = False,
    compute: ComputeOptions = None,
) -> None:
    """Open a web page to search, map and label the store, with an HTTP API under it.

    Parameters
    ----------
    model
        Word vectors or topics to explore, or any model of text for /v1/embeddings.
    port
        The port to listen on; by default 8420, or any free one if that is taken.
    host
        The address to listen on. Any but this machine's own needs a token, which is made and printed.
    no_browser
        Only print the address.
    """
    import webbrowser

    from polyvec.web import server

    def ready(address: str) -> None:
        show.json_line({"address": address}) if json else show.say(f"Serving at {address} until Ctrl-C.")
        sys.stdout.flush()
        if not no_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        server.serve(open_store(store, compute), model, host, port, ready, **given(compute))
