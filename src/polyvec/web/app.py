"""The application: the page, its routes and their errors."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from polyvec.core.errors import PolyvecError
from polyvec.encoders.load import name_of
from polyvec.read.text import well_formed
from polyvec.store.store import Store
from polyvec.tasks.explore.atlas import Views
from polyvec.web import models
from polyvec.web.embeddings import embeddings
from polyvec.web.exploring import exploring
from polyvec.web.guard import MOST_UPLOAD, Guard, refusal
from polyvec.web.searching import searching

PAGE = Path(__file__).with_name("page")


class Served(BaseModel):
    views: list[str] = Field(description="Those of search, map, duplicates, labels, words and topics.")
    folders: list[str] = Field(description="That were indexed.")
    most_upload: int = MOST_UPLOAD


def make_app(
    store: Store | None, model: Any = None, model_name: Any = None, token: str | None = None
) -> FastAPI:
    app, views = FastAPIOffline(title="polyvec", version=version("polyvec"), redoc_url=None), []
    if hasattr(model, "similar"):
        app.include_router(models.words(model))
        views.append("words")
    if hasattr(model, "topic_words"):
        app.include_router(models.topics(model))
        views.append("topics")
    if store:
        app.include_router(searching(store))
        app.include_router(exploring(store, Views(store)))
        views += ["search", "map", "duplicates", "labels"]

    def text_encoders() -> dict[str, Any]:
        found = {name_of(model, model_name): model} if model is not None else {}
        for modality in ("text", "picture") if store else ():
            with suppress(PolyvecError):
                encoder = store.encoder_for(modality)  # type: ignore[union-attr]
                found.setdefault(name_of(encoder, modality), encoder)
        return {name: own for name, own in found.items() if "text" in own.takes and not own.sparse}

    @app.get("/api/served", tags=["Search"])
    def served() -> Served:
        return Served(views=views, folders=list(map(well_formed, store.roots if store else ())))

    app.include_router(embeddings(text_encoders))
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))
    app.mount("/page", StaticFiles(directory=PAGE))
    for kind, answer in ANSWERS.items():
        app.add_exception_handler(kind, answer)
    app.add_middleware(Guard, token=token)
    return app


def malformed(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return refusal(422, f"{' '.join(map(str, fault['loc'][:2]))}: {fault['msg']}.")


ANSWERS: dict[type[Exception], Callable[[Request, Any], Response]] = {
    PolyvecError: lambda _, error: refusal(400, error),
    HTTPException: lambda _, error: refusal(error.status_code, error.detail, error.headers),
    RequestValidationError: malformed,
}
