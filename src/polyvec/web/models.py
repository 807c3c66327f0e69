"""Routes for a model of words or topics."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from polyvec.web.shapes import Count, Text

Words = Annotated[list[Text], Query(max_length=100, default_factory=list)]


class Scored(BaseModel):
    word: str
    score: float


class Topic(BaseModel):
    number: int
    share: float
    words: list[Scored]
    documents: list[dict[str, Any]]


def scored(pairs: list[tuple[Any, float]]) -> list[Scored]:
    return [Scored(word=str(word), score=score) for word, score in pairs]


def words(model: Any) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Model"])

    @routes.get("/words")
    def similar(plus: Words, minus: Words, k: Count = 20) -> list[Scored]:
        """The words nearest to a sum of words; with none, the commonest."""
        if not plus and not minus:
            return scored([(word, 1.0) for word in model.vocabulary_[:k]])
        return scored(model.similar(*plus, minus=minus, k=k))

    return routes


def topics(model: Any) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Model"])

    @routes.get("/topics")
    def list_topics(
        text: Text = "", relevance: Annotated[float, Query(ge=0, le=1)] = 0.6, k: Count = 12
    ) -> list[Topic]:
        """With their shares of the corpus, or else the strongest of a `text`."""
        shares = next(model.rank([text], 6)) if text.strip() else enumerate(model.shares_.tolist(), 1)
        listed, documents = model.topic_words(k, relevance), model.best_documents_
        return [
            Topic(number=at, share=share, words=scored(listed[at - 1]), documents=documents[at - 1])
            for at, share in shares
        ]

    return routes
