"""Listening for requests."""

import os
import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn

from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.progress import gathered_notices
from polyvec.core.saving import STORE_MARK
from polyvec.encoders.load import load_encoder
from polyvec.store.store import Store
from polyvec.web.app import make_app
from polyvec.web.guard import is_loopback

USUAL_PORT = 8420


def token_for(host: str) -> str | None:
    if (token := os.environ.get("POLYVEC_TOKEN")) and not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise UsageError("POLYVEC_TOKEN needs at least 16 characters, all of them letters, digits, - or _.")
    return token or (None if is_loopback(host) else secrets.token_urlsafe(24))


def listener_on(host: str, port: int | None) -> socket.socket:
    """With no port named, the usual one if it is free and else any."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except (OSError, OverflowError) as error:
        if port is None:
            return listener_on(host, 0)
        raise PolyvecError(f"Cannot listen on {host}, port {port}: {error}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def serve(
    store: Store,
    model: str | None,
    host: str,
    port: int | None,
    ready: Callable[[str], None],
    **hardware: Any,
) -> None:
    """Until it is interrupted. `ready` gets the page's address once the models are loaded."""
    if model and Path(model, STORE_MARK).exists():
        store, model = Store(model, **hardware), None
    token, has_store = token_for(host), not model or (store.path / STORE_MARK).exists()
    with listener_on(host, port) as listener:
        encoder = load_encoder(model, **hardware) if model else None
        if encoder is not None and ("text" not in encoder.takes or encoder.sparse):
            raise UsageError(f"{model} makes no dense vectors of text, so there is nothing of it to serve.")
        with gathered_notices():
            if has_store:
                store.search("warm up")
            if encoder is not None:
                encoder.encode(["warm up"])
        app = make_app(store if has_store else None, encoder, model, token)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={token}" if token else ""))
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])
