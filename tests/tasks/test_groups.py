import itertools
from pathlib import Path

import numpy as np
import pytest
from samples import photo, tone, write_files, write_media

import polyvec
from polyvec.core import neighbours
from polyvec.core.arrays import unit

SUBJECTS = {
    "football": (
        "The football striker",
        "A football goalkeeper",
        "Our football coach",
        "One football referee",
    ),
    "soup": ("Tomato soup", "A pot of onion soup", "Creamy leek soup", "Chicken noodle soup"),
    "bank": ("The central bank", "A savings bank", "My mortgage bank", "An investment bank"),
}
ENDINGS = ("was in the news", "is much discussed", "surprised us")


def test_clusters_are_counted_and_named(command):
    texts = {
        f"{name}-{n}.txt": " ".join(own)
        for name, starts in SUBJECTS.items()
        for n, own in enumerate(itertools.product(starts, ENDINGS))
    }
    command("index", write_files(Path("in"), texts))
    found = command("cluster", "--json", "-o", "clusters.csv")
    assert sorted(own["name"].split(",")[0] for own in found) == sorted(SUBJECTS)
    assert all(
        Path(member["path"]).name.startswith(own["name"].split(",")[0])
        for own in found
        for member in own["members"]
    )
    assert len(Path("clusters.csv").read_text().splitlines()) == 1 + 36
    assert {own["name"] for own in command("cluster", "--labels", "sport,food,money,art", "--json")} == {
        "sport",
        "food",
        "money",
    }
    assert len(command("cluster", "-k", 2, "--json")) == 2
    assert len(command("cluster", "--under", "in/bank-0.txt", "--json")) == 1


def test_copies_of_every_kind_are_listed_and_left_alone(command):
    letter = "Dear tenant, the rent for the flat on Mill Road is due on 1 March. Please pay by transfer."
    files = {
        "letter.txt": letter,
        "retouched.txt": letter.replace("Please", "Kindly"),
        "same meaning.txt": "Tenant: March's rent for your Mill Road flat must be transferred by the 1st.",
        "rows.csv": "id,text\n1,The parcel came late\n2,A lovely green coat\n3,The parcel came late\n",
    }
    folder = write_files(Path("in"), files)
    photo("chelsea.png").save("in/cat.png"), photo("chelsea.png").reduce(2).save("in/cat.jpg")
    photo("coffee.png").save("in/cup.png")
    write_media("in/low.wav", wave=tone(1)), write_media("in/high.wav", wave=tone(1, 3000))
    Path("in/copy.wav").write_bytes(Path("in/low.wav").read_bytes())
    command("index", "in", "--image-model", "hog", "--audio-model", "mel")
    found = {
        tuple(sorted(member.get("id") or Path(member["path"]).name for member in own["members"])): own[
            "exact"
        ]
        for own in command("duplicates", "--json")
    }
    assert found == {
        ("1", "3"): True,
        ("copy.wav", "low.wav"): True,
        ("cat.jpg", "cat.png"): False,
        ("letter.txt", "retouched.txt"): False,
    }
    assert len(list(folder.iterdir())) == 10
    assert "one of the indexed files" in command("duplicates", "-o", "in/rows.csv", status=1)


def test_close_pairs_connect_what_comparing_all_would(monkeypatch):
    monkeypatch.setattr(neighbours, "TILE", 50)
    rng = np.random.default_rng(0)
    owners = rng.integers(0, 90, 400) * (np.arange(400) % 2)
    vectors = unit(rng.normal(size=(90, 32))[owners] + rng.normal(0, 0.01, (400, 32)))
    groups = neighbours.groups_from(400, neighbours.close_pairs(vectors, 0.99))
    assert np.array_equal(groups[:, None] == groups, owners[:, None] == owners)


@pytest.mark.large
def test_small_copies_are_found_and_groups_named_with_the_default_model(store):
    Path("in").mkdir()
    for name in ("chelsea", "coffee", "astronaut"):
        photo(f"{name}.png").save(f"in/{name}.png")
        photo(f"{name}.png").reduce(3).save(f"in/{name}.jpg", quality=50)
    store.index("in")
    copies = [[Path(member["path"]).stem for member in own.members] for own in polyvec.find_duplicates(store)]
    assert sorted(copies) == [["astronaut"] * 2, ["chelsea"] * 2, ["coffee"] * 2]
    names = {Path(own.members[0]["path"]).stem: own.name for own in polyvec.find_clusters(store, 3)}
    assert ("cats" in names["chelsea"], "drinks" in names["coffee"]) == (True, True)
