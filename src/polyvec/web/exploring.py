"""Routes about the whole store: its map, its duplicates and its labels."""

import json
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field, StringConstraints

from polyvec.core.progress import gathered_notices
from polyvec.store.store import Store
from polyvec.tasks.duplicates import copies_among
from polyvec.tasks.explore.atlas import Atlas, Views
from polyvec.tasks.explore.chart import Chart, chart_of
from polyvec.tasks.explore.labelling import Guess, Labelling, Report
from polyvec.web.shapes import Count, Key

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Copies(BaseModel):
    exact: bool
    keys: list[str]


class Giving(BaseModel):
    keys: list[Key]
    label: Name | None = Field(description="Null takes their labels away.")


class Labels(BaseModel):
    labels: dict[str, str] = Field(description="By key.")
    missing: int = Field(description="Labels of what is not in the store now. They are kept, and exported.")


class Learned(BaseModel):
    reports: list[Report]
    uncertain: list[Guess]


def chart_in_json(atlas: Atlas) -> bytes:
    return json.dumps(chart_of(atlas), default=vars, separators=(",", ":")).encode()


def copies_in(atlas: Atlas) -> list[Copies]:
    groups = {tuple(one["key"] for one in own.members): own.exact for own in copies_among(atlas.wholes)}
    return [Copies(exact=exact, keys=list(keys)) for keys, exact in groups.items()]


def exploring(store: Store, views: Views) -> APIRouter:
    routes, labelling = APIRouter(prefix="/api", tags=["Explore"]), Labelling(store, views)

    @routes.get("/map", response_model=Chart)
    def chart() -> Response:
        """A point for each item."""
        with gathered_notices():
            return Response(views.of(chart_in_json), media_type="application/json")

    @routes.get("/duplicates")
    def duplicates() -> list[Copies]:
        return views.of(copies_in)

    @routes.get("/labels")
    def labels() -> Labels:
        found, missing = labelling.current()
        return Labels(labels=found, missing=len(missing))

    @routes.put("/labels")
    def give_label(asked: Giving) -> Labels:
        """They are on the disk before the answer comes."""
        labelling.give(asked.keys, asked.label)
        return labels()

    @routes.get("/labels.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    def export_labels(guesses: bool = False) -> Response:
        """With `guesses`, also what the classifier makes of all other items."""
        with gathered_notices():
            table = labelling.table(guesses)
        return Response(table, 200, {"content-disposition": 'attachment; filename="labels.csv"'}, "text/csv")

    @routes.post("/classifier")
    def train(k: Count = 40) -> Learned:
        """Learn from the labels, and give the `k` least certain of the other items."""
        with gathered_notices():
            reports, guesses = labelling.learn()
        return Learned(reports=reports, uncertain=guesses[:k])

    return routes
