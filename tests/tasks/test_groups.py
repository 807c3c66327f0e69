import hashlib
import itertools
from pathlib import Path

import numpy as np
import pytest
from samples import photo, tone, write_files, write_media

import polyvec
from polyvec.core import neighbours
from polyvec.core.arrays import unit
from polyvec.read.examples import Examples
from polyvec.tasks import cluster
from polyvec.tasks.classify import copies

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


@pytest.mark.parametrize("exact_up_to", [0, 400])
def test_close_pairs_connect_what_comparing_all_would(monkeypatch, exact_up_to):
    monkeypatch.setattr(neighbours, "TILE", 50)
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", exact_up_to)
    rng = np.random.default_rng(0)
    owners = rng.integers(0, 90, 400) * (np.arange(400) % 2)
    vectors = unit(rng.normal(size=(90, 32))[owners] + rng.normal(0, 0.01, (400, 32))).astype(np.float32)
    groups = neighbours.groups_from(400, neighbours.close_pairs(vectors, 0.99))
    assert np.array_equal(groups[:, None] == groups, owners[:, None] == owners)
    among = np.arange(0, 400, 3)
    assert {row for pair in neighbours.close_pairs(vectors, 0.99, among) for row in pair} <= set(among)


def turned(vectors, cosine, rng):
    """Each of them, turned at random to that cosine."""
    aside = rng.standard_normal(vectors.shape, np.float32)
    aside = unit(aside - vectors * (aside * vectors).sum(1, keepdims=True))
    return cosine * vectors + (1 - cosine**2) ** 0.5 * aside


@pytest.mark.parametrize(("least", "lean"), [(0.9, 0), (0.99, 1.5)])
def test_pairs_at_the_very_threshold_are_found_among_many(least, lean):
    rng = np.random.default_rng(0)
    originals = unit(rng.standard_normal((10_000, 96), np.float32) + lean)  # sounds all lean one way
    vectors = np.concatenate([originals, turned(originals, least + 1e-4, rng)])
    assert len(vectors) > neighbours.EXACT_UP_TO
    one, other = np.array(list(neighbours.close_pairs(vectors, least))).T
    assert (one - other == len(originals)).all()
    assert len(one) >= 0.99 * len(originals)


def test_crowds_of_copies_make_few_pairs_and_one_group():
    rng = np.random.default_rng(0)
    first = unit(rng.standard_normal((1, 32), np.float32))
    vectors = np.concatenate([first, turned(first, 0.95, rng), -first, 0 * first]).repeat(6000, 0)
    pairs = list(neighbours.close_pairs(vectors, 0.9))
    assert len(pairs) < 10 * len(vectors)
    assert np.bincount(neighbours.groups_from(len(vectors), pairs)).tolist() == [12_000, 6000] + [1] * 6000


def test_a_slow_test_is_spared_what_is_connected():
    asked = []
    pairs = [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1)]
    kept = neighbours.confirmed(4, pairs, lambda *pair: asked.append(pair) or pair != (3, 0))
    assert list(kept) == [(1, 0), (2, 0), (3, 1)]
    assert (2, 1) not in asked


def test_a_whole_is_put_together_from_several_batches(store, monkeypatch):
    long = " ".join(f"The ferry number {n} leaves at dawn." for n in range(90))
    store.index(
        write_files(Path("in"), {"a.txt": long, "b.csv": f"text\n{long}\nshort\n{long}\n{long} End\n"})
    )
    [whole] = store.wholes()
    monkeypatch.setattr("polyvec.store.table.ROWS_AT_ONCE", 3)
    [pieced] = store.wholes()
    assert store.status().items > 12
    assert [own.get("row") for own in pieced.places] == [None, 1, 2, 3, 4]
    assert (pieced.texts, pieced.digests) == (whole.texts, whole.digests)
    assert np.allclose(pieced.vectors, whole.vectors, atol=1e-6)
    # Labels are kept under this hash.
    assert (
        pieced.digests[1] == pieced.digests[3] == hashlib.sha256(long.replace(" ", "").encode()).hexdigest()
    )
    assert pieced.digests[4] != pieced.digests[1]


def test_a_classifier_reads_a_file_once_to_find_its_copies(monkeypatch):
    files = sorted(write_files(Path("in"), {"a.txt": "one", "b.txt": "one", "c.txt": "two"}).iterdir())
    read = []
    monkeypatch.setattr(copies, "content_key", lambda path: read.append(path) or path.read_text())

    def groups():
        examples = Examples([(own,) for own in files])
        return copies.copy_groups(examples, copies.row_hashes(examples)).tolist()

    assert (groups(), read) == ([0, 0, 1], files)
    files[1].write_text("three")
    assert groups() == [0, 1, 2]


@pytest.mark.large
def test_small_copies_are_found_and_groups_named_with_the_default_model(store):
    Path("in").mkdir()
    for name in ("chelsea", "coffee", "astronaut"):
        photo(f"{name}.png").save(f"in/{name}.png")
        photo(f"{name}.png").reduce(3).save(f"in/{name}.jpg", quality=50)
    store.index("in")
    found = [[Path(member["path"]).stem for member in own.members] for own in polyvec.find_duplicates(store)]
    assert sorted(found) == [["astronaut"] * 2, ["chelsea"] * 2, ["coffee"] * 2]
    names = {Path(own.members[0]["path"]).stem: own.name for own in polyvec.find_clusters(store, 3)}
    assert ("cats" in names["chelsea"], "drinks" in names["coffee"]) == (True, True)


def test_the_silhouette_is_scikit_learns():
    from sklearn.metrics import silhouette_score

    points = unit(np.random.default_rng(0).standard_normal((60, 5), np.float32))
    groups = np.append(cluster.k_means(points, 4, 1)[1:], 9)  # the last is alone
    assert cluster.silhouette(points, groups) == pytest.approx(
        silhouette_score(points, groups, metric="cosine"), abs=1e-5
    )
