"""Who may ask, how much they may send, and what a browser may do with the answer."""

import ipaddress
import secrets
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyvec.read.text import well_formed

MOST_UPLOAD, MOST_JSON = 256 * 2**20, 16 * 2**20  # bytes
UPLOADS, COOKIE = "/api/search", "polyvec-token"
POLICY = "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; frame-ancestors 'none'"
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
HEADERS = {
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",  # so that a removed file leaves no copy in the browser
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def refusal(status: int, message: object, headers: dict[str, str] | None = None) -> Response:
    """In the form that OpenAI's clients read."""
    return JSONResponse({"error": {"message": well_formed(str(message))}}, status, headers)


def check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(413, f"That is over the limit of {most >> 20} MB.")


class Guard:
    """Without a token, only this machine's own names are served, which defeats DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received = Request(scope), 0
        most = MOST_UPLOAD if scope["path"] == UPLOADS else MOST_JSON

        async def limited() -> Message:
            nonlocal received
            check_size(int(request.headers.get("content-length", 0)), most)
            received += len((message := await receive()).get("body", b""))
            check_size(received, most)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers["content-security-policy"] = DOCS_POLICY if scope["path"] == "/docs" else POLICY
            await send(message)

        await (self._instead(request) or self._app)(scope, limited, with_headers)

    def _instead(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if not self._token and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            return refusal(403, "Ask for this server as localhost or 127.0.0.1.")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request["path"] != "/"
        if is_foreign or headers.get("origin", f"://{host}").partition("://")[2] != host:
            return refusal(403, "Other sites' pages may not use this server.")
        if not self._token:
            return None
        if self._is_token(request.query_params.get("token")):  # which then leaves the address bar
            (response := RedirectResponse("/", 303)).set_cookie(COOKIE, self._token, httponly=True)
            return response
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(bearer) or self._is_token(request.cookies.get(COOKIE)):
            return None
        return refusal(401, "Open the address that `polyvec serve` printed, or send its token as a bearer.")

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), str(self._token).encode())
