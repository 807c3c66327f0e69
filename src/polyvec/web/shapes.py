"""What the API takes and gives."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from polyvec.read.item import Kind
from polyvec.read.text import well_formed
from polyvec.store.exact import QUOTED, UNSPACED, pattern_for, phrases_in
from polyvec.store.hit import Hit
from polyvec.store.store import LONGEST_QUERY
from polyvec.store.upkeep import STOP_WORDS
from polyvec.text.marks import WORD, marked

MOST_ITEMS = 1000  # in one answer
Count = Annotated[int, Field(ge=1, le=MOST_ITEMS)]
Key = Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]
Text = Annotated[str, StringConstraints(max_length=LONGEST_QUERY)]
Page = Annotated[int | None, Field(ge=1, le=10**6)]
Seconds = Annotated[float | None, Field(ge=0, le=10**7)]
Match = Literal["text", "picture", "speech", "sound"]


class Narrowing(BaseModel):
    k: Count = 40
    kind: Kind | None = None
    under: str | None = Field(None, max_length=4096, pattern=r"^[^\x00]*$", description="A folder.")
    after: str | None = Field(None, description="A day, month or year, such as 2026-01.")
    before: str | None = None
    where: list[Annotated[str, Field(max_length=1000)]] = Field([], max_length=20, description="FIELD=VALUE")

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(include={*Narrowing.model_fields} - {"k"})


class Search(Narrowing):
    q: Text = Field("", description="With no words and no `like`, the newest items are listed.")
    like: Key | None = None
    exact: bool = Field(False, description="List and count every place where the words stand.")


class Upload(Narrowing):
    name: str = Field(max_length=1000, description="The file's name, whose ending tells its type.")


class Item(BaseModel):
    key: str
    path: str
    member: str | None = None
    kind: Kind
    match: Match
    score: float
    pictured: bool = Field(description="Whether it has a picture.")
    passage: list[str] = Field(description="Its text in pieces, of which every second matches the query.")
    id: str | None = None
    page: int | None = None
    start_seconds: float | None = None
    date: str | None = None
    fields: dict[str, Any] | None = None


class Found(BaseModel):
    items: list[Item]
    total: int | None = Field(None, description="Of exact matches.")
    notices: list[str] = []


def items_of(hits: Sequence[Hit], query: str = "", exact: bool = False) -> list[Item]:
    loose = "" if exact else QUOTED.sub(" ", query)
    words = set(WORD.findall(loose.lower())) - set(STOP_WORDS.split())
    phrases = phrases_in(query) or [query] * exact
    patterns = [pattern_for(own) for own in phrases + re.findall(f"[{UNSPACED}]{{1,12}}", loose)[:10]]

    def item(hit: Hit) -> Item:
        shown = {
            "key": hit.key,
            "path": well_formed(str(hit.path)),
            "pictured": hit.kind in ("image", "video")
            or bool(re.search(r"(?i)\.pdf( \(\d+\))?$", hit.member or hit.path.name)),
            "passage": marked(hit.text or "", words, patterns),
        }
        return Item.model_validate(vars(hit) | shown)

    return list(map(item, hits))
