"""Labels that follow what they were given to, and a classifier that learns from them."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from polyvec.core.errors import PolyvecError
from polyvec.core.sheets import as_csv
from polyvec.read.label_sheet import COLUMNS
from polyvec.store.labels import Label, LabelBook
from polyvec.tasks.explore.atlas import Atlas, Views

MESSAGE_NUMBER = re.compile(r"(?:^|(?<=> ))message \d+(?= >|$)")


class Identities:
    """What each thing in an atlas is known by."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self.with_content = atlas, defaultdict[str, list[str]](list)
        self.homes = {key: self._home(key) for key in atlas.places}
        sizes = Counter(self.homes.values())  # an id that occurs twice says nothing
        self.homes = {key: home if sizes[home] == 1 else None for key, home in self.homes.items()}
        self.at_home = {home: key for key, home in self.homes.items() if home}
        for key in atlas.places:
            self.with_content[self.content(key)].append(key)

    def content(self, key: str) -> str:
        wholes, at = self.atlas.places[key]
        return wholes.digests[at] or key

    def label(self, key: str, name: str) -> Label:
        wholes, at = self.atlas.places[key]
        return Label(self.content(key), self.homes[key], wholes.places[at], name)

    def _home(self, key: str) -> str | None:
        """Rows and messages change their numbers when others come and go, so a number is no home."""
        wholes, at = self.atlas.places[key]
        place, date = wholes.places[at], wholes.dates[at]
        member, numbers = MESSAGE_NUMBER.subn(lambda _: date or "", place.get("member", ""))
        if place.get("id") == str(place.get("row")) or (numbers and (wholes.modality == "text" or not date)):
            return None
        return ascii((place["path"], member, place.get("id")))


@dataclass
class Guess:
    key: str
    label: str
    score: float


@dataclass
class Report:
    modality: str
    labelled: int
    accuracy: float  # in cross-validation
    interval: list[float]
    guessed: dict[str, int]  # of the rest, by label


class Labelling:
    """Exact copies share a label."""

    def __init__(self, store: Any, views: Views) -> None:
        self._book, self._views, self._lock = LabelBook(store.path), views, threading.RLock()

    def current(self) -> tuple[dict[str, str], list[Label]]:
        """By key; and the labels of what is not in the store now, which wait for it to return."""
        with self._lock:
            labels = self._book.read()
            return self._followed(labels, self._views.of(Identities)) if labels else ({}, [])

    def _followed(self, labels: list[Label], known: Identities) -> tuple[dict[str, str], list[Label]]:
        found, missing, changed, taken = dict[str, str](), [], [], {own.content for own in labels}
        for own in labels:
            keys, edited = known.with_content.get(own.content), known.at_home.get(own.home or "")
            if not keys and edited and (content := known.content(edited)) not in taken:
                keys = known.with_content[content]
                taken.add(content)
                changed.append(own._replace(home=None, place={}))  # unseen, in case the old content returns
            if not keys:
                missing += [own] * bool(own.place)
                continue
            found |= dict.fromkeys(keys, own.label)
            if (now := known.label(edited if edited in keys else keys[0], own.label)) != own:
                changed.append(now)
        self._book.write(changed)
        return found, missing

    def give(self, keys: Sequence[str], label: str | None) -> None:
        """None takes their labels away."""
        with self._lock:
            known = self._views.of(Identities)
            if not known.homes.keys() >= set(keys):
                known = self._views.of(Identities, fresh=True)
            if not known.homes.keys() >= set(keys):
                raise PolyvecError(
                    "That cannot be labelled: its file has changed since it was shown, or is an unread scan."
                )
            self._followed(self._book.read(), known)
            labels = [known.label(key, label) for key in keys] if label else []
            self._book.write(labels, [known.content(key) for key in keys])

    def learn(self) -> tuple[list[Report], list[Guess]]:
        """A classifier for each modality, and its guesses for the unlabelled, the least certain first."""
        from polyvec.tasks.classify.classifier import Classifier

        labels, reports, guesses = self.current()[0], [], list[Guess]()
        for keys, wholes in self._views.atlas().by_modality():
            is_taught, taught = (
                np.array([key in labels for key in keys]),
                [*filter(None, map(labels.get, keys))],
            )
            if sum(times > 1 for times in Counter(taught).values()) < 2:
                continue
            model = Classifier(label_separator="none", examples=0).fit(wholes.vectors[is_taught], taught)
            chances, names = model.predict_proba(wholes.vectors), model.classes_.tolist()
            likeliest = zip(keys, chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True)
            own = [
                Guess(key, names[at], round(score, 4)) for key, at, score in likeliest if key not in labels
            ]
            scores = model.report_["accuracy"], model.report_["interval"]
            reports.append(Report(wholes.modality, len(taught), *scores, Counter(one.label for one in own)))
            guesses += own
        if not reports:
            raise PolyvecError("Give two labels to at least two items each, among texts, pictures or sounds.")
        return reports, sorted(guesses, key=lambda own: own.score)

    def table(self, with_guesses: bool = False) -> bytes:
        """As CSV. The user's own labels have no score. A part of a file has the opening of its text."""
        guesses = self.learn()[1][::-1] if with_guesses else []
        with self._lock:
            (labels, missing), places = self.current(), self._views.of(Identities).atlas.places
        told: list[Any] = [*((key, label, None) for key, label in labels.items()), *map(astuple, guesses)]
        cells: list[list[Any]] = []
        for (wholes, at), *rest in ((places[key], *rest) for key, *rest in told if key in places):
            own = wholes.places[at]
            text = wholes.texts[at].strip() if own.keys() & {"member", "id"} else None
            cells.append([own["path"], own.get("member"), own.get("id"), *rest, None, text])
        for _, home, place, label in missing:  # a row's or message's old number now names another
            inside = (place.get(name) if home else None for name in ("member", "id"))
            cells.append([place["path"], *inside, label, None, "yes", None])
        names = [*COLUMNS, *["text"] * any(row[-1] for row in cells)]
        return as_csv([names, *(row[: len(names)] for row in cells)])
