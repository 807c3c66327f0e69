"""A peer behind FastAPI, on one of polyvec's routes: FEATURE INPUT PORT."""

import base64
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse

from board import peers

name, path, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
app = FastAPI()
model = {"search": peers.searcher, "similar": peers.word_vectors}.get(
    name, lambda _: peers.sentence_encoder()
)(path)


@app.get("/api/search")
def search(q: str):
    return JSONResponse(model(q))


@app.get("/api/words")
def similar(plus: str):
    return JSONResponse(model.most_similar(plus))


@app.post("/v1/embeddings")
def embed(asked: dict):
    return JSONResponse([base64.b64encode(own.tobytes()).decode() for own in model(asked["input"])])


uvicorn.run(app, host="127.0.0.1", port=port, log_level="error")
