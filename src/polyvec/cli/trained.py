"""What `train` prints of each kind of model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polyvec.cli import show
from polyvec.cli.evaluate import show_classifier_scores, show_scores
from polyvec.cli.opening import PICTURE_KINDS, TEXT_KINDS
from polyvec.cli.words import show_topics
from polyvec.core.progress import count
from polyvec.core.saving import PICTURES

MOST_SUSPECTS = 5
NOUNS = {
    "tagger": "sentence",
    "parser": "sentence",
    "grammar": "tree",
    "translator": "pair",
    "language-model": "text",
}


def show_trained(model: Any, output: Path) -> None:
    facts = dict(model.summary())
    seconds = facts.pop("training_seconds", None)
    if model.kind == "classifier":
        show_classifier(facts)
    elif model.kind in TEXT_KINDS + PICTURE_KINDS:
        show_task(facts, NOUNS.get(model.kind, "picture"))
    elif model.kind == "compressor":
        show.say(f"Read {count(facts['vectors'], 'vector')} of {facts['input_dim']:,} numbers.")
        show.say(f"{facts['bytes']:,} bytes keep {facts['variance_kept']:.1%} of the variance.")
    elif "examples" in facts:
        show_scores(facts)
        show.say("The scores are on examples that were held out.")
    else:
        show_corpus(model, facts)
    drawn = " and ".join(name for name in sorted(PICTURES) if (output / name).exists())
    start = "Saved" if seconds is None else f"Trained for {seconds:.1f} s, and saved"
    show.say(f"{start} {output}{', with ' * bool(drawn)}{drawn}.")


def show_classifier(facts: Mapping[str, Any]) -> None:
    through = f" through {', '.join(facts['encoders'])}" if facts["encoders"] else ""
    show.say(
        f"Read {count(facts['read'], 'labelled row')}{through}, and learned from {facts['trained_on']:,}."
    )
    show_classifier_scores(facts)
    if facts["suspects"]:
        show.say("Most likely mislabelled:")
    for own in facts["suspects"][:MOST_SUSPECTS]:
        labels = f"{own['label']}, likelier {own['likelier'] or 'none'}"
        show.say(f"  {own['id']}: {labels}: {show.one_line(own['input'])}")


def show_task(facts: dict[str, Any], noun: str) -> None:
    read, taught = facts.pop("read", None), facts.pop("trained_on", None)
    if read:
        is_scored = len(facts.keys() - {"rules"}) > 0
        held = "Scores on others, held out:" if is_scored else "That is too few to hold any out for a score."
        show.say(f"Read {count(read, noun)}, and learned from {taught:,}. {held}")
    show_scores(facts)


def show_corpus(model: Any, facts: Mapping[str, Any]) -> None:
    noun = "sequence" if "sequences" in facts else "document"
    read = f"{count(facts['tokens'], 'token')} in {count(facts[noun + 's'], noun)}"
    noun = "word" if "words" in facts else "term"
    show.say(f"Read {read}; the vocabulary has {count(facts[noun + 's'], noun)}.")
    if "losses" in facts:
        show.say(f"Loss by epoch: {' '.join(f'{loss:.3f}' for loss in facts['losses'])}")
    if "topics" in facts:
        for run in facts["comparison"]:
            show.say(f"{run['topics']:>4} topics: {topic_scores(run)}")
        show_topics(model, model.topic_words(), as_json=False)
        show.say(f"{count(facts['topics'], 'topic')}: {topic_scores(facts)}.")


def topic_scores(run: Mapping[str, Any]) -> str:
    perplexity = f", held-out perplexity {run['perplexity']:,.0f}" if run["perplexity"] else ""
    return f"coherence {run['coherence']:.3f}{perplexity}"
