"""The store: index files, then search them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError, check_k
from polyvec.core.places import is_remote, located, resolved
from polyvec.core.progress import Progress, notice, silent
from polyvec.core.saving import SCRATCH, STORE_MARK
from polyvec.core.workers import workers_at
from polyvec.read.columns import DatedColumns
from polyvec.read.formats import kind_of
from polyvec.read.item import Kind, Modality
from polyvec.read.text import well_formed
from polyvec.read.walk import walk
from polyvec.store import listing, lock, transcripts, upkeep
from polyvec.store.changes import exists, nearest_of, roots_in_use, scan
from polyvec.store.exact import QUOTED, exact_hits
from polyvec.store.export import export
from polyvec.store.filters import Filters
from polyvec.store.hit import Hit
from polyvec.store.indexing import Indexing, Summary
from polyvec.store.manifest import Manifest, Space
from polyvec.store.probes import Probe, example_probes, stored_probes, word_probes
from polyvec.store.ranking import Ranking
from polyvec.store.spaces import Encoders, Spaces
from polyvec.store.table import SCHEMA, Snapshot, Table, all_of
from polyvec.store.versions import FAILURES, check_interruption, is_of_storage
from polyvec.store.wholes import Wholes, wholes_of
from polyvec.text.language import language_code

Found = TypeVar("Found")
BEGINNINGS = re.compile(f"{lock.NAME}|{SCRATCH.pattern}")  # of a store whose first run was killed
LONGEST_QUERY = 20_000  # characters
SPACES_OF_KIND = {"text": {"text"}, "image": {"picture", "text"}, "audio": {"text", "sound"}}


@dataclass
class Status:
    path: str
    format: int
    bytes: int
    roots: list[str]
    files: dict[str, int]  # by kind
    items: int
    spaces: list[dict[str, Any]]
    skipped: dict[str, str]  # path to cause
    partly_read: dict[str, str]
    exclude: list[str]
    language: str | None


class Store:
    """A folder that holds the vectors of your files. `settings` are `device`, `threads` and `precision`.

    >>> store = Store("archive.polyvec")
    >>> store.index("~/archive")
    >>> store.search("a dog catching a frisbee", k=5)
    """

    def __init__(self, path: str | Path | None = None, **settings: Any) -> None:
        self.path = resolved(path or os.environ.get("POLYVEC_STORE") or ".polyvec")
        self._table = Table(self.path)
        self._encoders = Encoders(Compute().set_params(**settings))

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def index(
        self,
        *paths: str | Path,
        text_model: str | Path | None = None,
        image_model: str | Path | None = None,
        audio_model: str | Path | None = None,
        prune: bool = False,
        exclude: str | Sequence[str] = (),
        language: str | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
        **columns: Any,
    ) -> Summary:
        """Bring the store in step with files and folders; with no path, with all that it was ever given.

        Only what changed is encoded. Naming another model encodes its files again. A path that is missing
        or empty keeps its files unless `prune` is set. The store remembers `exclude` (globs; "!GLOB"
        forgets one) and the `language` of speech and scans ("auto" forgets it). `columns` are `text_column`,
        `id_column`, `date_column`, `date_order` and `sheet`. With the address of a Dask `scheduler`, or
        "local", its workers read and encode.
        """
        code, globs = language_of(language), [exclude] if isinstance(exclude, str) else list(exclude)
        named = DatedColumns().set_params(**columns).get_params()
        given = [str(resolved(path)) for path in paths]
        cluster = workers_at(scheduler, self._encoders.compute)
        if not (self.path / STORE_MARK).exists():
            self._make_folder(given)
        with self._writing(), cluster as workers:
            if not (self.path / STORE_MARK).exists():
                Manifest().write(self.path)
            manifest = Manifest.read(self.path)
            upkeep.prepare(self._table)
            given = given or [
                root for root in manifest.roots if not nearest_of(os.path.dirname(root), manifest.roots)
            ]
            records = self._table.latest().records()
            manifest.language = manifest.language if language is None else code
            manifest.exclude = [
                own
                for own in dict.fromkeys(manifest.exclude + globs)
                if own[:1] not in "!" and f"!{own}" not in globs
            ]
            found = scan(given, manifest.roots, records, prune, manifest.exclude)
            spaces = Spaces(manifest, self._encoders, partial(manifest.write, self.path))
            spaces.choose("text", text_model)
            spaces.choose("picture", image_model)
            spaces.choose("sound", audio_model)
            manifest.roots = found.roots
            manifest.write(self.path)
            summary = Indexing(self._table, spaces, records, found, progress, workers).run(
                named if any(named.values()) else None
            )
            manifest.roots = roots_in_use(manifest.roots, records)
            manifest.write(self.path)
            if not upkeep.is_tidy(self._table):
                upkeep.tidy(self._table, set(manifest.current.values()))
            return summary

    def search(
        self, query: str | None = None, *, like: str | Path | Hit | None = None, k: int = 10, **filters: Any
    ) -> list[Hit]:
        """The `k` files, members or table rows that best match some words, or are most `like` a file or hit.

        Words in double quotes must stand there as written. `filters` are `kind`, `under` (a folder), `after`,
        `before` and `where` (a dictionary of fields); they narrow the search before anything is ranked.
        """
        if (query is None) == (like is None):
            raise UsageError("Give either words to search for, or a file to find things like.")
        if like is None:
            return self.search_many([query or ""], k=k, **filters)[0]
        check_k(k)
        where, spaces = self._condition(filters), self._searchable(filters.get("kind"))
        if isinstance(like, Hit):
            example, probes = like.path, stored_probes(like, self.snapshot(), spaces, self._encoders)
        else:
            example = located(like).expanduser()
            probes = example_probes(example, spaces, self._encoders)
        if not probes:
            notice(
                f"Nothing here can be compared with {example.name}: pictures find only pictures and frames."
            )
        return self._rank(str(example if isinstance(like, Hit) else like), probes, "", where, k)

    def find(self, phrase: str, **filters: Any) -> list[Hit]:
        """Every place where the words stand, several in a file too, by path. It loads no model.

        A hit's span is that of the words, and its text what surrounds them. `filters` are as for `search`.
        """
        [phrase], where = checked([phrase]), self._condition(filters)
        return self.consistently(lambda snapshot: exact_hits(snapshot, phrase, where))

    def browse(self, *, k: int = 10, **filters: Any) -> list[Hit]:
        """The beginnings of the `k` newest files, members or table rows. Those without a date come last."""
        check_k(k)
        where = self._condition(filters)
        return self.consistently(lambda snapshot: listing.newest(snapshot, where, k))

    def get(self, keys: Sequence[str]) -> list[Hit]:
        """The beginning of what each `Hit.key` stands for, if that is still in the store."""
        return self.consistently(lambda snapshot: listing.by_keys(snapshot, keys))

    def unread(self, under: str | Path | None = None) -> int:
        """How many files were skipped or only partly read, and so may hold what a search did not find."""
        has_problem = """record IS NOT NULL AND record NOT LIKE '%"problem": null%'"""
        return self._open()[0].dataset.count_rows(all_of(has_problem, Filters(under=under).condition()))

    def search_many(self, queries: Iterable[str], *, k: int = 10, **filters: Any) -> list[list[Hit]]:
        """`search` for each query, with the queries encoded together."""
        check_k(k)
        queries, where, kind = checked(queries), self._condition(filters), filters.get("kind")
        worded = []
        for space in self._searchable(kind):
            if space.anchors:
                worded.append((space, self._encoders.of(space)))
            elif space.modality == "picture":
                notice(f"Pictures are left out: {space.model} takes no words. Search them with --like.")
        words = [QUOTED.sub(r"\1", query).strip() or query for query in queries]
        found = zip(queries, word_probes(words, worded), words, strict=True)
        return [self._rank(*own, where, k) for own in found]

    def status(self) -> Status:
        """What the store holds, and what was skipped and why."""
        snapshot, manifest = self._open()
        records = sorted(snapshot.records().values(), key=lambda record: record.path)
        indexed = {name for index in snapshot.dataset.describe_indices() for name in index.field_names}
        spaces = [
            {
                "modality": space.modality,
                "model": space.model,
                "fingerprint": space.fingerprint,
                "dim": space.dim,
                "column": space.column,
                "vectors": snapshot.sizes[space.column],
                "approximate": space.column in indexed,
            }
            for space in manifest.spaces
            if space.column in snapshot.sizes
        ]
        return Status(
            path=str(self.path),
            format=manifest.format,
            bytes=sum(own.st_size for own in walk(str(self._table.path)).files.values()),
            roots=manifest.roots,
            files=dict(Counter(str(kind_of(record.path)) for record in records if record.items)),
            items=sum(snapshot.sizes.values()),
            spaces=spaces,
            exclude=manifest.exclude,
            language=manifest.language,
            skipped={
                record.path: record.problem for record in records if record.problem and not record.items
            },
            partly_read={
                record.path: record.problem for record in records if record.problem and record.items
            },
        )

    def export(
        self, output: str | Path, *, space: Modality | None = None, under: str | Path | None = None
    ) -> int:
        """Write every item to .parquet, one space's vectors to .npy, or transcripts to .srt or .txt.

        Several transcripts go to the folder of the output's name. Returns the number of rows or phrases.
        """
        snapshot, manifest = self._open()
        self.check_output(output)
        path, where = resolved(output), self._condition({"under": under})
        if path.suffix.lower() in transcripts.FORMS:
            return transcripts.export_transcripts(snapshot, path, where, self.check_output)
        return export(snapshot, manifest, path, space, where)

    def check_output(self, output: str | Path | None) -> None:
        if output and resolved(output).exists() and str(resolved(output)) in self._open()[0].records():
            raise PolyvecError(f"{output} is one of the indexed files. Choose another name.")

    def wholes(self, *, kind: Kind | None = None, under: str | Path | None = None) -> list[Wholes]:
        """For each modality, one vector for each file or table row."""
        current, where = self._open()[1].current, Filters(kind, under).condition()
        return self.consistently(lambda snapshot: wholes_of(snapshot, current, where))

    @property
    def roots(self) -> list[str]:
        """The files and folders that `index` was given."""
        return self._open()[1].roots

    def snapshot(self) -> Snapshot:
        """The same object until the store changes."""
        return self._open()[0]

    def encoder_for(self, modality: str) -> Any:
        manifest = self._open()[1]
        if modality not in manifest.current:
            raise PolyvecError(f"This store holds no {modality}.")
        return self._encoders.of(manifest.space(manifest.current[modality]))

    def _make_folder(self, given: Sequence[str]) -> None:
        if not given:
            raise UsageError("Give a file or folder to index.")
        if missing := [path for path in given if not exists(path)]:
            raise PolyvecError(f"There is no file or folder {missing[0]}.")
        held = {own.name for own in self.path.iterdir()} if self.path.is_dir() else set()
        if self.path.is_file() or (STORE_MARK not in held and not all(map(BEGINNINGS.fullmatch, held))):
            raise PolyvecError(
                f"{self.path} is not a store, and is not empty. Give the store a folder of its own."
            )
        if not is_remote(self.path):
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            self.path.chmod(0o700)  # even if the user made it, since it will hold copies of their text

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with lock.writing(self.path) as self._table.check_lock:
            for path in [own for own in self.path.iterdir() if SCRATCH.fullmatch(own.name)]:
                path.unlink()
            try:
                yield
            except FAILURES as error:
                check_interruption(error)
                if not is_of_storage(error):
                    raise
                raise self._table.failure(error) from error

    def _open(self) -> tuple[Snapshot, Manifest]:
        # The table first: a writer adds a space to the manifest before it adds the space's rows.
        try:
            snapshot = self._table.latest()
        finally:
            manifest = Manifest.read(self.path)  # whose errors say more, as of a newer format
        if {*SCHEMA.names} - {*snapshot.dataset.schema.names}:
            raise PolyvecError(f"The store {self.path} lacks some columns. Run `polyvec index` to add them.")
        return snapshot, manifest

    def _condition(self, filters: dict[str, Any]) -> str | None:
        if unknown := filters.keys() - vars(Filters()).keys():
            raise UsageError(f"There is no filter {min(unknown)}; there are {', '.join(vars(Filters()))}.")
        condition = (given := Filters(**filters)).condition()
        given.explain(self._open()[0])
        return condition

    def _searchable(self, kind: Kind | None) -> list[Space]:
        snapshot, manifest = self._open()
        return [
            space
            for space in manifest.spaces
            if space.column in snapshot.sizes
            and space.modality in SPACES_OF_KIND.get(kind or "", [space.modality])
        ]

    def _rank(self, query: str, probes: list[Probe], words: str, where: str | None, k: int) -> list[Hit]:
        def hits(snapshot: Snapshot) -> list[Hit]:
            live = [probe for probe in probes if probe.space.column in snapshot.sizes]
            return Ranking(snapshot, live, words, where).hits(query, k)

        return self.consistently(hits)

    def consistently(self, search: Callable[[Snapshot], Found]) -> Found:
        """Run a reading of the store, and again if a writer got in its way."""
        while True:
            snapshot = self.snapshot()
            try:
                return search(snapshot)
            except FAILURES as error:
                check_interruption(error)
                if self._table.latest() is snapshot:  # otherwise a writer has just cleared this version away
                    if is_of_storage(error):
                        raise self._table.failure(error) from error
                    raise


def language_of(name: str | None) -> str | None:
    if name is None or name.lower() == "auto":
        return None
    if not (code := language_code(name)):
        raise UsageError(f"language is {name!r}; give auto, a name such as German, or its code.")
    return code


def checked(queries: Iterable[str]) -> list[str]:
    if isinstance(queries, str):
        raise UsageError("Give a list of queries, or call search for one.")
    queries = list(queries)
    for query in queries:
        if not isinstance(query, str) or not query.strip():
            raise UsageError(f"A query is a string with some words in it, not {query!r}.")
        if len(query) > LONGEST_QUERY:
            raise UsageError(
                f"A query has at most {LONGEST_QUERY:,} characters. Use --like for a whole document."
            )
    return [well_formed(query) for query in queries]
