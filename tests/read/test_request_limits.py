"""A request over the limit is refused before it is read whole."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from polyvec.web.guard import UPLOADS, Guard

MB = 2**20


async def measure(request):
    return PlainTextResponse(str(sum([len(part) async for part in request.stream()])))


def post(path, megabytes, tells_length):
    """The status of the answer, and the megabytes that the server took."""
    headers = [(b"host", b"localhost")] + [(b"content-length", b"%d" % (megabytes * MB))] * tells_length
    scope = {"type": "http", "method": "POST", "path": path, "headers": headers, "query_string": b""}
    taken, answers, part = 0, [], bytes(MB)

    async def receive():
        nonlocal taken
        taken += 1
        return {"type": "http.request", "body": part, "more_body": taken < megabytes}

    async def send(message):
        answers.append(message)

    app = Guard(Starlette(routes=[Route(path, measure, methods=["POST"])]), None)
    with ThreadPoolExecutor(1) as pool:  # a browser's tests leave an event loop running on this thread
        pool.submit(asyncio.run, app(scope, receive, send)).result()
    return answers[0]["status"], taken


@pytest.mark.parametrize(("path", "most"), [(UPLOADS, 256), ("/v1/embeddings", 16)])
def test_a_request_is_taken_up_to_its_limit_and_no_further(path, most):
    assert post(path, most, tells_length=True) == post(path, most, tells_length=False) == (200, most)
    assert post(path, most + 1, tells_length=True) == (413, 0)
    assert post(path, most + 1, tells_length=False) == (413, most + 1)
    assert post(path, 10**6, tells_length=False) == (413, most + 1)
