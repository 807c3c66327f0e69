"""Routes that search the store, and show or play what it holds."""

import io
import mimetypes
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, Response, StreamingResponse
from pydantic import BaseModel

from polyvec.core.errors import UnreadableFile
from polyvec.core.places import is_remote
from polyvec.core.progress import count, gathered_notices, notice
from polyvec.read.blame import reading
from polyvec.read.contents import member_at
from polyvec.read.preview import preview
from polyvec.read.text import well_formed
from polyvec.store.calibration import POOR
from polyvec.store.hit import Hit
from polyvec.store.record import stamp_of
from polyvec.store.store import Store
from polyvec.tasks.explain.explanation import data_address
from polyvec.tasks.explain.search import explain_hit
from polyvec.web.shapes import (
    MOST_ITEMS,
    Found,
    Item,
    Key,
    Match,
    Page,
    Search,
    Seconds,
    Text,
    Upload,
    items_of,
)

SIDES = {"small": 400, "large": 1800}
BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Question(BaseModel):
    query: Text
    match: Match
    text: Text = ""
    page: Page = None
    start_seconds: Seconds = None


class Reason(BaseModel):
    words: list[tuple[str, float]]
    picture: str | None


@lru_cache(1024)
def thumbnail(hit: Hit, side: int, *stamp: int) -> bytes:
    """`stamp` keeps an edited file from showing its old picture."""
    picture = preview(hit.path, hit.member, hit.page, hit.start_seconds, side)
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()


def searching(store: Store) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Search"])

    def at(key: str) -> Hit:
        for hit in store.get([key]):
            return hit
        raise HTTPException(404, "The store holds no such item.")

    def found(search: Callable[[], list[Hit]], k: int, words: str = "", exact: bool = False) -> Found:
        with gathered_notices() as notices:
            hits = store.consistently(lambda _: search())
            if words and hits and hits[0].score < POOR:
                notice("Nothing matches well. These come nearest.")
            if exact and (unread := store.consistently(lambda _: store.unread())):
                notice(f"{count(unread, 'file')} could not be read in full, and may hold more.")
        told = [well_formed(own) for own in dict.fromkeys(notices)]
        return Found(items=items_of(hits[:k], words, exact), total=len(hits) if exact else None, notices=told)

    @routes.get("/search")
    def search(asked: Annotated[Search, Query()]) -> Found:
        """By words, or for things `like` an item."""
        words, k, filters = asked.q.strip(), asked.k, asked.filters
        if key := asked.like:
            return found(lambda: store.search(like=at(key), k=k, **filters), k)
        if not words:
            return found(lambda: store.browse(k=k, **filters), k)
        if asked.exact:
            return found(lambda: store.find(words, **filters), k, words, exact=True)
        return found(lambda: store.search(words, k=k, **filters), k, words)

    @routes.post("/search", openapi_extra={"requestBody": BYTES})
    async def search_by_file(request: Request, asked: Annotated[Upload, Query()]) -> Found:
        """The body is a file of up to 256 MB, which is not kept."""
        ending = re.search(r"(?a)(\.\w{1,9}){0,2}\Z", asked.name)
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, f"upload{ending and ending[0]}")).open("wb") as file:
                async for part in request.stream():
                    file.write(part)
            try:
                return await run_in_threadpool(
                    found, lambda: store.search(like=path, k=asked.k, **asked.filters), asked.k
                )
            except UnreadableFile as error:
                raise UnreadableFile(Path(asked.name), error.cause) from error

    @routes.post("/items")
    def items(keys: Annotated[list[Key], Body(max_length=MOST_ITEMS)]) -> list[Item]:
        """Those of the keys that are still in the store."""
        return items_of(store.get(keys))

    @routes.get(
        "/items/{key}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
    )
    def picture(
        key: Key, page: Page = None, seconds: Seconds = None, size: Literal["small", "large"] = "small"
    ) -> Response:
        """A photo, a page or a frame."""
        hit = replace(at(key), page=page, start_seconds=seconds, fields=None, text=None)
        with reading(hit.path):
            stamp = stamp_of(hit.path.stat())
        draw: Any = thumbnail if size == "small" else thumbnail.__wrapped__
        return Response(draw(hit, SIDES[size], *stamp), media_type="image/jpeg")

    @routes.get("/items/{key}/file", response_class=Response, responses={200: BYTES})
    def file(key: Key) -> Response:
        """Sound and video can be played. All else is only bytes to save, so a browser runs none of it."""
        hit = at(key)
        with reading(hit.path), (source := member_at(hit.path, hit.member)).open("rb") as opened:
            content = opened.read() if hit.member else None
        guess = mimetypes.guess_type(source.name)[0] or ""
        kind = guess if guess.startswith(("audio/", "video/")) else "application/octet-stream"
        whole = FileResponse(hit.path, media_type=kind, filename=well_formed(source.name))
        if content is None and is_remote(hit.path):
            return StreamingResponse(blocks_of(hit.path), headers=whole.headers)
        return whole if content is None else Response(content, headers=whole.headers)

    @routes.post("/items/{key}/why")
    def why(key: Key, asked: Question) -> Reason:
        """The words, or the parts of a picture, that bring a hit near the query."""
        explained = explain_hit(store, replace(at(key), **dict(asked)))
        shown = explained.pictures().get("Occlusion")
        return Reason(words=explained.words, picture=data_address(shown) if shown else None)

    return routes


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")
