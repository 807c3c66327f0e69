"""A classifier for text, pictures, sound, video or a mix."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from polyvec.core.arrays import Matrix
from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.model_folder import under
from polyvec.core.progress import Progress, count, notice, silent
from polyvec.encoders.networks.model import NetworkModel
from polyvec.encoders.networks.settings import VIDEO_NETWORKS
from polyvec.read.examples import Examples, examples_from, modalities_of
from polyvec.tasks.classify import choice, copies, scores, splits, views
from polyvec.tasks.classify.decisions import Decider, Logits
from polyvec.tasks.classify.labels import Labels
from polyvec.tasks.classify.linear import base_rates, fit_head
from polyvec.tasks.classify.rows import about, labelled, usable
from polyvec.tasks.classify.settings import ClassifierSettings


class Seen(NamedTuple):
    """What a classifier makes of some rows, up to its last layer."""

    vectors: Any
    encoded: views.Encoded
    errors: dict[int, UnreadableFile]
    empty: np.ndarray


class Classifier(ClassifierSettings, Decider, NetworkModel):
    """Fixed encoders under a calibrated linear layer; or with `finetune` or `network`, a trained network.

    `fit` takes inputs and labels, or one `Path` to a table or to a folder with a sub-folder for each class.
    A row of several inputs is a tuple. `groups` keeps rows together when some are held out.

    >>> model = Classifier().fit(texts, labels)
    >>> model.report_["accuracy"], model.predict(["Where is my refund?"])
    """

    kind = "classifier"
    _FACTS = ("curves_", "report_", "kept_rows_")
    _ARRAYS = ("weights_", "bias_", "base_rates_", "kept_vectors_", "hashes_")

    views_: list[views.View]
    weights_: Matrix
    bias_: np.ndarray
    base_rates_: np.ndarray
    report_: dict[str, Any]  # on rows that the model had not learned from
    kept_rows_: list[dict[str, Any]]
    kept_vectors_: Matrix
    hashes_: np.ndarray  # of the training rows, so that `evaluate` can tell them

    def _learn(
        self, X: Any, y: Any, running: dict[str, Any], groups: Iterable[Any] | None = None, **columns: Any
    ) -> None:
        examples = labelled(examples_from(X, columns, labelled=True), y, groups)
        self.labels_, self.columns_ = Labels.of(examples, self.label_separator), examples.chosen
        examples = self._with_labels(examples)
        self.views_, body = [], None
        inputs: Any
        if self.network or self.finetune:
            body = self._new_body(examples.rows)
            inputs, errors, empty = self._pieces_of(body, examples.rows)
        else:
            self.views_ = choice.choose_views(examples.rows, self.encoder, self.hardware)
            encoded, errors, empty = views.encode_rows(self.views_, examples.rows, running["progress"])
            self.views_ = [view for view in self.views_ if encoded[view][1].any()]
            for view in self.views_:
                view.learn_scale(*encoded[view])
            inputs = self.blocks(encoded)
        kept = usable(examples, errors, empty)
        examples = examples.take(kept)
        self.labels_ = Labels.of(examples, self.labels_.separator or "none")
        self.labels_.tell_of_slips()
        targets = self.labels_.targets(examples.labels or [])[0]
        inputs = [inputs[row] for row in kept] if body else [block[kept] for block in inputs]
        self._fit(examples, inputs, targets, body, running)

    def _with_labels(self, examples: Examples) -> Examples:
        has_label = self.labels_.targets(examples.labels)[1]
        if not has_label.all():
            notice(f"Passed over {count(int((~has_label).sum()), 'row')} with no label.")
        examples.ids = examples.ids or [str(number) for number in range(1, len(examples) + 1)]
        return examples.take(np.flatnonzero(has_label).tolist())

    def _fit(
        self, examples: Examples, inputs: list[Any], targets: Matrix, body: Any, running: dict[str, Any]
    ) -> None:
        features: Any = None if body else views.side_by_side(inputs)
        hashes = copies.row_hashes(examples)
        groups = copies.copy_groups(
            examples, hashes, list(self._sketches(examples, inputs, body)), targets.shape[1]
        )
        if not body and self.fusion == "attention" and len(inputs) > 1:
            body, inputs = self._fusion_body(inputs, features)
        folds, method = splits.held_out_folds(examples, groups, targets, self.seed, just_one=bool(body))
        final = folds < 0 if body or method == "the validation rows" else np.ones(len(folds), bool)
        if body:
            from polyvec.tasks.classify.network import train_network

            self.bodies_ = [body]
            head, self.curves_ = train_network(
                self, body, inputs, targets, folds, partial(self._loop, running=running)
            )
        else:
            sources = inputs if self.fusion == "late" else [features]
            head = fit_head(sources, targets, self.labels_.several, folds, final)
        self.base_rates_ = base_rates(targets[final], self.labels_.several)
        shift = -self.base_rates_ if self.balanced else np.float32(0)
        self.weights_, self.bias_ = head.weights.astype(np.float32), (head.bias + shift).astype(np.float32)
        held = np.flatnonzero(folds >= 0).tolist()
        self._report(examples.take(held), head.held_out + shift, targets[held], groups[held])
        self.report_ |= {"method": method, "trained_on": int(final.sum()), "read": len(examples)}
        if rare := [
            str(name) for name, rows in zip(self.labels_.classes, targets.sum(0), strict=True) if rows < 3
        ]:
            notice(f"Fewer than three rows have the label {', '.join(rare[:10])}, too few to score.")
        self.hashes_ = np.unique(hashes[final])

        most = self.examples * (bool(body) or isinstance(features, np.ndarray))
        rows = np.sort(np.random.default_rng(self.seed).permutation(np.flatnonzero(final))[:most])
        self.kept_rows_ = [about(examples, row) | {"label": self.labels_.names(targets[row])} for row in rows]
        vectors = body.represent([inputs[row] for row in rows], self.runtime) if body else features[rows]
        self.kept_vectors_ = vectors if len(rows) else np.zeros((0, 0), np.float32)

    def _sketches(self, examples: Examples, inputs: list[Any], body: Any) -> Iterable[tuple[Matrix, float]]:
        """A pretrained model's vectors show a photo that was saved again; otherwise, thumbnails do."""
        if body:
            return copies.sketches_of(
                examples, None, [own[0].data for own in inputs] if body.modality == "picture" else None
            )
        vectors, pictures = views.side_by_side([own[:, :-1] for own in inputs]), None
        for view in self.views_:
            if view.modality == "picture" and not hasattr(view.encoder, "files"):
                pictures = [
                    row[view.slot] if modalities_of(row[view.slot]) == ("picture",) else None
                    for row in examples.rows
                ]
        return copies.sketches_of(examples, vectors if isinstance(vectors, np.ndarray) else None, pictures)

    def _report(self, held: Examples, logits: Matrix, targets: Matrix, groups: np.ndarray) -> None:
        self.report_ = scores.score(logits, targets, self.labels_, groups)
        rows = [about(held, row, quote=self.examples > 0) for row in range(len(held))]
        self.report_["suspects"] = scores.suspects(logits, targets, self.labels_, rows)

    def _new_body(self, rows: Any) -> Any:
        from polyvec.encoders.networks.build import from_pretrained, from_scratch

        kinds = Counter(modalities_of(row[0])[:1] for row in rows) if isinstance(rows, list) else Counter()
        if not kinds.keys() - {()} or len(rows[0]) > 1:
            raise UsageError("A network takes one column of inputs. Join several with fixed encoders.")
        values, [modality] = [row[0] for row in rows], max(kinds.keys() - {()}, key=kinds.__getitem__)
        if self.network:
            if self.network in VIDEO_NETWORKS and not any(
                "motion" in modalities_of(value) for value in values
            ):
                raise UsageError(f"The network {self.network} takes video.")
            return from_scratch(
                self.network, modality, self, [own for own in values if modality in modalities_of(own)]
            )
        named = self.encoder[0] if isinstance(self.encoder, list | tuple) and self.encoder else self.encoder
        usual = "resnet18" if modality == "picture" else choice.usual_encoder(modality, values)
        return from_pretrained(named or usual, modality, self)

    def _fusion_body(self, blocks: list[Any], features: Any) -> tuple[Any, list[Any]]:
        from polyvec.encoders.networks.build import FusionBody
        from polyvec.nets.trainable.loop import seeded

        if not isinstance(features, np.ndarray):
            raise UsageError("Fusion by attention takes dense vectors, not counts. Use late or early.")
        with seeded(self.seed):
            body = FusionBody({"widths": [block.shape[1] for block in blocks]})
        return body, list(body.pieces(features))

    def _pieces_of(self, body: Any, rows: Any) -> tuple[dict[int, Any], dict[int, Any], np.ndarray]:
        if not isinstance(rows, list):
            raise UsageError(f"This classifier takes {body.modality}, not a matrix of numbers.")
        values = {
            row: value
            for row, own in enumerate(rows)
            for value in own[::-1]
            if body.modality in modalities_of(value)
        }
        found = dict(zip(values, body.pieces(list(values.values())), strict=True))
        errors = {row: own for row, own in found.items() if isinstance(own, UnreadableFile)}
        pieces = {row: own for row, own in found.items() if row not in errors and own}
        return pieces, errors, np.array([row not in pieces for row in range(len(rows))], bool)

    def represent(self, rows: Any, progress: Progress = silent, known: views.Encoded | None = None) -> Seen:
        """`known` has what some of the views make of the rows, where that is at hand."""
        if self.views_:
            encoded, errors, empty = views.encode_rows(self.views_, rows, progress, known)
            return Seen(self.fuse(self.blocks(encoded)), encoded, errors, empty)
        [body] = self.bodies_
        pieces, errors, empty = self._pieces_of(body, rows)
        vectors = np.zeros((len(rows), body.dim), np.float32)
        vectors[~empty] = body.represent(list(pieces.values()), self.runtime)
        progress(len(rows), len(rows))
        return Seen(vectors, {}, errors, empty)

    def blocks(self, encoded: views.Encoded) -> list[Any]:
        return [view.scaled(*encoded[view]) for view in self.views_]

    def fuse(self, blocks: list[Any]) -> Any:
        features = views.side_by_side(blocks)
        return self.bodies_[0].run(list(features), self.runtime) if self.bodies_ else features

    def weigh(self, seen: Seen) -> Logits:
        logits = seen.vectors @ self.weights_ + self.bias_
        logits[seen.empty] = 0 if self.balanced else self.base_rates_
        return Logits(logits, seen.errors, seen.empty)

    def _logits(self, rows: Any, progress: Progress = silent) -> Logits:
        return self.weigh(self.represent(rows, progress))

    def evaluate(
        self, X: Any, y: Any = None, *, groups: Iterable[Any] | None = None, **columns: Any
    ) -> dict[str, Any]:
        """Scores on labelled rows, given as to `fit`. A label that the model never saw is a mistake."""
        examples = examples_from(X, columns, labelled=True, split="test", usual=self.columns_)
        examples = self._with_labels(labelled(examples, y, groups))
        found = self._logits(examples.rows)
        kept = usable(examples, found.errors, found.empty, fewest=1)
        examples = examples.take(kept)
        targets, _, unknown = self.labels_.targets(examples.labels or [])
        if unknown:
            notice(f"Unknown labels count as wrong: {', '.join(map(repr, list(unknown)[:10]))}.")
        is_unknown = (
            [bool(self.labels_.targets([own])[2]) for own in examples.labels or []] if unknown else False
        )
        hashes = copies.row_hashes(examples)
        if known := int(np.isin(hashes, self.hashes_).sum()):
            notice(
                f"The model learned from {known:,} of these {len(hashes):,} rows, so the scores flatter it."
            )
        groups = copies.copy_groups(examples, hashes)
        report = scores.score(found.values[kept], targets, self.labels_, groups, is_unknown)
        return report | {"rows_learned_from": known}

    def score(self, X: Any, y: Any = None) -> float:
        return self.evaluate(X, y)["accuracy"]

    def explain(self, row: Any, label: Any = None) -> Any:
        """Why an input, or a tuple of them, gets its label or the one named. The result can `save` a page."""
        from polyvec.tasks.explain.classifier import explain_decision

        return explain_decision(self, self._examples([row if isinstance(row, tuple) else (row,)], {}), label)

    def summary(self) -> dict[str, Any]:
        return self.report_ | {"encoders": [view.name for view in self.views_]}

    def _description(self) -> dict[str, Any]:
        return super()._description() | {"labels": asdict(self.labels_)}

    def _parts(self) -> dict[str, Any]:
        return super()._parts() | {
            f"view{place}": views.saved_view(view) for place, view in enumerate(self.views_)
        }

    def save(self, folder: str | Path) -> None:
        """Also draws the held-out confusion matrix there, as confusion.png."""
        super().save(folder)
        if "confusion" in self.report_:
            from polyvec.core.charts import draw_confusion

            picture = Path(folder).expanduser() / "confusion.png"
            draw_confusion(np.array(self.report_["confusion"]), self.labels_.classes, picture)

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = super().restore(description, arrays)
        model.labels_ = Labels(**description["labels"])
        parts = description["parts"].items()
        model.views_ = [
            views.SavedView(part, under(name, arrays), model) for name, part in parts if "slot" in part
        ]
        return model

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        return tags
