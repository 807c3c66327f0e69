"""The `models` command."""

from dataclasses import asdict

from polyvec.cli import show
from polyvec.cli.options import Json
from polyvec.core.catalogue import CATALOGUE, FORMULAS, TRAINED, VIDEO


def models(*, json: Json = False) -> None:
    """List the models known by name, and the kinds that can be trained."""
    if json:
        for entry in CATALOGUE:
            show.json_line(asdict(entry))
        for name, method in (FORMULAS | {"video": VIDEO} | TRAINED).items():
            show.json_line(
                {"name": name, "about": method.about} | ({"train": True} if name in TRAINED else {})
            )
        return
    for entry in CATALOGUE:
        show.say(f"{entry.name:20} {entry.about}")
        show.say(f"{'':20} {entry.source}: {entry.dim} numbers, {entry.megabytes:,} MB, {entry.licence}")
    for name, method in FORMULAS.items():
        show.say(f"{name:20} {method.about}; hand-made, with no download")
    show.say(f"{'video':20} {VIDEO.about}")
    for kind, method in TRAINED.items():
        show.say(f"{kind:20} {method.about}, from your own data with `polyvec train {kind}`")
