"""Vectors in the format of OpenAI's API. A request can name only a model that is already served."""

import base64
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from polyvec.core.catalogue import look_up
from polyvec.core.errors import UsageError

MOST_INPUTS = 2048
Filled = Annotated[str, Field(min_length=1)]


class Asked(BaseModel):
    input: Filled | Annotated[list[Filled], Field(min_length=1, max_length=MOST_INPUTS)] = Field(
        description="Texts. Token numbers are refused, since they belong to another model."
    )
    model: str = "default"
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None


def tokens_in(encoder: Any, texts: list[str]) -> int:
    if hasattr(encoder, "splitter"):
        return sum(len(own.ids) for own in encoder.splitter.split(texts))
    return sum(len(text.split()) for text in texts)


def embeddings(served: Callable[[], dict[str, Any]]) -> APIRouter:
    """`served` gives the encoders by name, the default first."""
    routes = APIRouter(prefix="/v1", tags=["OpenAI's format"])

    @routes.get("/models")
    def models() -> dict[str, Any]:
        listed = [{"id": name, "object": "model", "created": 0, "owned_by": "polyvec"} for name in served()]
        return {"object": "list", "data": listed}

    @routes.post("/embeddings")
    def embed(asked: Asked) -> JSONResponse:
        """A text that is too long for the model gives the mean of its parts."""
        encoders, entry = served(), look_up(asked.model)
        name = (
            next(iter(encoders), "") if asked.model == "default" else entry.source if entry else asked.model
        )
        if name not in encoders:
            known = ", ".join(["default", *encoders]) if encoders else "no model for text"
            raise HTTPException(404, f"There is no model {asked.model!r} here. This server has {known}.")
        encoder, texts = encoders[name], [asked.input] if isinstance(asked.input, str) else asked.input
        if asked.dimensions not in (None, encoder.dim):
            raise UsageError(f"The vectors of {name} have {encoder.dim} dimensions, and cannot be shortened.")
        vectors, tokens = encoder.encode(texts).astype("<f4"), tokens_in(encoder, texts)
        is_packed = asked.encoding_format == "base64"
        spelled = (base64.b64encode(own.tobytes()).decode() if is_packed else own.tolist() for own in vectors)
        data = [{"object": "embedding", "index": at, "embedding": own} for at, own in enumerate(spelled)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return JSONResponse({"object": "list", "data": data, "model": name, "usage": usage})

    return routes
