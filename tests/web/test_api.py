import io
import os
import subprocess
import sys
from pathlib import Path

import httpx2 as httpx
import numpy as np
import openai
import pytest
from PIL import Image
from samples import MINILM, NOTES, photo
from serving import ROWS, serving, write_film, write_library

import polyvec
from polyvec.web import guard, server


@pytest.fixture(scope="module")
def library(tmp_path_factory, tiny_siglip):
    folder = write_library(tmp_path_factory.mktemp("library") / "files")
    write_film(folder / "film.mp4")
    polyvec.Store(folder.parent / "store").index(folder, text_model="minilm", image_model=tiny_siglip)
    return folder


@pytest.fixture(scope="module")
def api(library):
    with (
        serving("--store", library.parent / "store") as (address, _),
        httpx.Client(base_url=address, timeout=60) as client,
    ):
        yield client


def found(api, **query):
    return api.get("/api/search", params=query).raise_for_status().json()["items"]


def item(api, name):
    return next(own for own in found(api, k=100) if (own["member"] or own["path"]).endswith(name))


def test_search_marks_the_words_and_filters(api):
    [hit] = found(api, q="the tenants paying", kind="text", k=1)
    assert ("".join(hit["passage"]), hit["passage"][1::2]) == (NOTES["lease.md"], ["tenant", "pays"])
    rows = found(api, where="city=köln", after="2018", before="2020")
    assert [own["passage"] for own in rows] == [[ROWS[18]], [ROWS[17]]]
    exact = api.get("/api/search", params={"q": "won the", "exact": True, "k": 2}).json()
    assert (exact["total"], [own["passage"][1] for own in exact["items"]]) == (10, ["won the"] * 2)
    assert "field 'town'" in api.get("/api/search?where=town=x").json()["notices"][0]
    assert "Write a date as" in api.get("/api/search?after=soon").json()["error"]["message"]


def test_search_by_an_item_and_by_a_file(api, library):
    [row] = found(api, q='"tennis"')
    assert all("team won" in own["passage"][0] for own in found(api, like=row["key"], kind="text", k=5))
    answer = api.post("/api/search?name=../A b.TIF", content=(library / "rocket.tif").read_bytes())
    assert answer.json()["items"][0]["kind"] in ("image", "video")
    answer = api.post("/api/search?name=a.jpg", content=b"junk")
    assert (answer.status_code, answer.json()["error"]["message"][:25]) == (400, "Cannot read a.jpg: it is ")


@pytest.mark.parametrize(
    ("name", "query", "shown"),
    [
        ("coffee.heic", {}, "coffee.png"),
        ("rocket.tif", {"size": "large"}, "rocket.jpg"),
        ("a.zip > cat.jpg", {}, "chelsea.png"),
        ("film.mp4", {"seconds": 2.8}, "rocket.jpg"),
        ("film.mp4", {"seconds": 3}, "coffee.png"),
    ],
)
def test_pictures_show_the_right_thing(api, name, query, shown):
    content = api.get(f"/api/items/{item(api, name)['key']}/picture", params=query).content
    ours, right = (
        np.asarray(own.resize((8, 8)), int) for own in (Image.open(io.BytesIO(content)), photo(shown))
    )
    assert np.abs(ours - right).mean() < 8


def test_only_indexed_files_are_served_and_none_as_a_page(api, library):
    film, page, cat = (
        f"/api/items/{item(api, own)['key']}/file" for own in ("film.mp4", "page.html", "cat.jpg")
    )
    part = api.get(film, headers={"range": "bytes=4-7"})
    assert (part.status_code, part.content, part.headers["content-type"]) == (206, b"ftyp", "video/mp4")
    assert api.get(page).headers["content-type"] == "application/octet-stream"
    assert (api.get(cat).content[:2], "cat.jpg" in api.get(cat).headers["content-disposition"]) == (
        b"\xff\xd8",
        True,
    )
    (library / "later.txt").write_text("Not indexed.")
    key = polyvec.Store(library.parent / "store").snapshot().key(str(library / "later.txt"), None, None)
    assert api.get(f"/api/items/{key}/file").status_code == 404
    assert api.get("/page/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "example.com"}, 403),
        ({"host": "127.0.0.1.example.com"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_other_names_and_sites_are_refused(api, headers, status):
    assert api.get("/api/served", headers=headers).status_code == status


def test_a_large_request_is_refused(api):
    parts = (b" " * 2**20 for _ in range(guard.MOST_JSON // 2**20 + 2))
    assert api.post("/v1/embeddings", content=parts).status_code == 413


def test_the_map_and_the_duplicates(api):
    chart = api.get("/api/map").json()
    assert sorted(chart["keys"]) == sorted(own["key"] for own in found(api, k=100))
    assert sum(own["size"] for own in chart["regions"]) == len(chart["x"])
    exact = api.get("/api/duplicates").json()[0]
    assert [own["path"][-9:] for own in api.post("/api/items", json=exact["keys"]).json()] == [
        "bread.txt"
    ] * 2


def test_openais_client_gets_the_models_vectors(api, minilm):
    client = openai.OpenAI(base_url=str(api.base_url.join("/v1")), api_key="none")
    assert client.models.list().data[0].id == MINILM
    for options in ({"model": "minilm"}, {"model": "default", "encoding_format": "float", "dimensions": 384}):
        answer = client.embeddings.create(input=["one text", "Grüße"], **options)
        assert np.allclose(
            [own.embedding for own in answer.data], minilm.encode(["one text", "Grüße"]), atol=0.01
        )
    assert client.embeddings.create(input="one text", model=MINILM).usage.total_tokens == 4
    with pytest.raises(openai.NotFoundError, match=f"This server has default, {MINILM}"):
        client.embeddings.create(input="a", model="text-embedding-3-small")
    with pytest.raises(openai.BadRequestError, match="384 dimensions"):
        client.embeddings.create(input="a", model="default", dimensions=8)
    with pytest.raises(openai.UnprocessableEntityError, match="input"):
        client.embeddings.create(input=[[1, 2]], model="default")


def test_any_other_address_gets_a_token(monkeypatch):
    assert [bool(server.token_for(own)) for own in ("127.0.0.1", "::1", "0.0.0.0", "", "example.com")] == [
        0,
        0,
        1,
        1,
        1,
    ]
    monkeypatch.setenv("POLYVEC_TOKEN", "short")
    with pytest.raises(polyvec.PolyvecError, match="at least 16"):
        server.token_for("127.0.0.1")


def test_a_token_is_needed_and_word_vectors_are_served():
    Path("words.vec").write_text("4 2\nking 1 1\nqueen -1 1\nman 1 0\nwoman -1 0\n")
    with serving("words.vec", env=os.environ | {"POLYVEC_TOKEN": (token := "t" * 16)}) as (address, _):
        analogy = address.partition("?")[0] + "api/words?plus=king&plus=woman&minus=man"
        assert [
            httpx.get(analogy, headers=own).status_code for own in ({}, {"authorization": "Bearer t"})
        ] == [401] * 2
        assert httpx.get(analogy, headers={"authorization": f"Bearer {token}"}).json()[0]["word"] == "queen"
        with httpx.Client(follow_redirects=True) as browser:
            assert (browser.get(address).url.query, browser.get(analogy).status_code) == (b"", 200)


def test_what_cannot_be_served_is_told(command, api):
    assert "polyvec index" in command("serve", "--port", 0, status=1)
    assert "Cannot listen" in command("serve", "--port", api.base_url.port, status=1)
    assert "nothing of it to serve" in command("serve", "hog", "--port", 0, status=2)


@pytest.mark.large
def test_schemathesis_finds_no_server_error(api):
    keys = [item(api, own)["key"] for own in ("film.mp4", "two.pdf", "cat.jpg")]
    Path("schemathesis.toml").write_text(
        f"[dictionaries.keys]\nvalues = {keys}\n"
        f'[parameters]\n"path.key" = {{dictionary = "keys", probability = 0.8}}\n'
    )
    options = "--checks not_a_server_error --max-examples 30 --seed 1 --phases examples,coverage,fuzzing"
    command = [Path(sys.executable).with_name("schemathesis"), "run", str(api.base_url.join("/openapi.json"))]
    done = subprocess.run([*command, *options.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
