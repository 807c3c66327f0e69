"""What the commands that label, explain and group print."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polyvec.cli.show import clock, json_line, say, scores, short, wrote
from polyvec.core.progress import count

MOST_CLASSES, MOST_SUSPECTS, EXAMPLES, WORDS = 30, 5, 3, 8
NOUNS = {
    "tagger": "sentence",
    "parser": "sentence",
    "grammar": "tree",
    "translator": "pair",
    "language-model": "text",
}


def one_line(text: str, length: int = 70) -> str:
    text = " ".join(short(text).split())
    return text if len(text) <= length else text[: length - 3] + "..."


def classifier_scores(found: Mapping[str, Any]) -> None:
    low, high = found["interval"]
    by = f", by {found['method']}" if "method" in found else ""
    say(
        f"Accuracy {found['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f}) "
        f"on {count(found['rows'], 'row')}{by}."
    )
    micro = f", micro F1 {found['micro_f1']:.3f}" if "micro_f1" in found else ""
    say(
        f"Always giving the commonest answer scores {found['majority_baseline']:.3f}. "
        f"Macro F1 {found['macro_f1']:.3f}{micro}."
    )
    classes = list(found["classes"].items())
    if len(classes) > MOST_CLASSES:
        say(f"The {MOST_CLASSES} weakest of {len(classes):,} classes:")
        classes = sorted(classes, key=lambda own: own[1]["f1"])[:MOST_CLASSES]
    width = max(len(one_line(name, 30)) for name, _ in classes)
    say(f"  {'':{width}}  precision  recall     F1    rows")
    for name, own in classes:
        say(
            f"  {one_line(name, 30):{width}}  {own['precision']:9.3f}  {own['recall']:6.3f}  "
            f"{own['f1']:5.3f}  {own['rows']:6,}"
        )


def classifier(facts: Mapping[str, Any], output: Path) -> None:
    through = f" through {', '.join(facts['encoders'])}" if facts["encoders"] else ""
    say(f"Read {count(facts['read'], 'labelled row')}{through}.")
    classifier_scores(facts)
    if facts["suspects"]:
        say("Most likely mislabelled:")
    for own in facts["suspects"][:MOST_SUSPECTS]:
        say(f"  {own['id']}: {own['label']}, likelier {own['likelier'] or 'none'}: {one_line(own['input'])}")
    pictures = [path.name for path in sorted(output.glob("*.png"))]
    say(
        f"Saved {output}{', with ' * bool(pictures)}{' and '.join(pictures)}; "
        f"it learned from {facts['trained_on']:,} rows."
    )


def decisions(decided: Sequence[Mapping[str, Any]], output: Path | None, as_json: bool) -> None:
    for own in decided if as_json or not output else ():
        if as_json:
            json_line(own)
            continue
        pairs = (
            zip(own.get("labels") or [], own.get("scores", []), strict=True)
            if "labels" in own
            else [(own["label"], own.get("score"))]
        )
        answer = (
            f"none: {own['error']}"
            if "error" in own
            else ", ".join(f"{name} ({score:.2f})" for name, score in pairs)
        )
        at = f" at {clock(own['start_seconds'])}" if "start_seconds" in own else ""
        say(f"{own.get('id') or one_line(own['input'])}{at}\t{answer or 'none'}")
    failed = [own for own in decided if "error" in own]
    reason = f" {len(failed):,} got no answer; the first because {failed[0]['error']}." if failed else ""
    say(f"Read {count(len(decided), 'input')}.{reason}", sys.stderr)
    if output:
        wrote(output)


def explanation(found: Any) -> None:
    if hasattr(found, "target"):
        say(found.text)
        for token, weights in zip(found.target, found.weights, strict=True):
            say(f"  {token}\t{found.source[weights.argmax()]} ({weights.max():.2f})")
        return
    say(f"{found.label} ({found.score:.2f})")
    ranked = sorted(found.words, key=lambda own: -abs(own[1]))[:WORDS]
    for title, sign in (("For", 1), ("Against", -1)):
        if words := [one_line(word, 40) for word, weight in ranked if weight * sign > 0]:
            say(f"{title}: {' | '.join(words)}")
    if found.seconds:
        strongest = sorted(found.seconds, key=lambda own: -own[1])[:WORDS]
        say(f"Deciding seconds: {', '.join(f'{clock(at)} ({chance:.2f})' for at, chance in strongest)}")
    if found.modalities:
        say(f"Shares: {', '.join(f'{name} {share:.0%}' for name, share in found.modalities.items())}")
    for row in found.neighbours[:EXAMPLES]:
        say(f"Like {row['id']} ({row['label']}): {one_line(row['input'])}")


def groups(found: Sequence[Mapping[str, Any]], noun: str, output: Path | None, as_json: bool) -> None:
    for number, own in enumerate(found, 1):
        if as_json:
            json_line({noun: number, "size": len(own["members"]), **own})
            continue
        title = own.get("name") or ("exact copies" if own["exact"] else "near copies")
        say(f"{number:>3}. {title} ({len(own['members']):,})")
        for member in own["members"][: EXAMPLES if "name" in own else None]:
            place = short(member["path"]) + (f" > {member['member']}" if "member" in member else "")
            place += f" row {member['id']}" if "id" in member else ""
            detail = one_line(member.get("text", "")) or f"{member.get('cosine', '')}" * (
                not own.get("exact")
            )
            say(f"       {place}  {detail}".rstrip())
    if not found:
        say("Nothing found.", sys.stderr)
    if output:
        from polyvec.core.sheets import write_sheet

        about, details = ("name", "text") if noun == "cluster" else ("exact", "cosine")
        rows = [
            [number, own[about], member["path"], member.get("member"), member.get("id"), member.get(details)]
            for number, own in enumerate(found, 1)
            for member in own["members"]
        ]
        write_sheet(output, [noun, about, "path", "member", "id", details], rows)
        wrote(output)


def task(model: Any, output: Path) -> None:
    facts, noun = dict(model.summary()), NOUNS.get(model.kind, "picture")
    seconds, read, taught = (facts.pop(name, None) for name in ("training_seconds", "read", "trained_on"))
    if read:
        is_scored = len(facts.keys() - {"rules"}) > 0
        held = "Scores on others, held out:" if is_scored else "That is too few to hold any out for a score."
        say(f"Read {count(read, noun)}, and learned from {taught:,}. {held}")
    scores(facts)
    say(
        f"Saved {output}."
        if seconds is None
        else f"Trained for {seconds:.0f} s, and saved {output}, with curves.png."
    )
