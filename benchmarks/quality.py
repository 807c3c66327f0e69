"""Search quality with default settings on the test splits, beside plain references."""

import shutil

import lancedb
import numpy as np
import torch
from common import MINILM, SIGLIP, WORK, coco, cranfield, german, line, ndcg, rows
from lancedb.query import MatchQuery
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoProcessor

import polyvec

documents, queries, relevant = cranfield()
photos, captions = coco()
first_captions = [own[0] for own in captions.values()]


def new_store(name, *paths):
    shutil.rmtree(WORK / name, ignore_errors=True)
    store = polyvec.Store(WORK / name)
    store.index(*paths)
    return store


def report_cranfield(name, rankings):
    scores = {
        number: ndcg(ranked, relevant[number]) for number, ranked in zip(queries, rankings, strict=True)
    }
    even = np.mean([score for number, score in scores.items() if number % 2 == 0])
    line(f"Cranfield nDCG@10 (even, all): {name}", even, np.mean(list(scores.values())))


def cranfield_references():
    # The same input as polyvec takes. The references do better with it than with the text alone.
    abstracts = [row | {"text": f"{row['title']} {row['text']}"} for row in rows(documents)]
    model = SentenceTransformer(MINILM)
    cosines = model.encode(list(queries.values())) @ model.encode([row["text"] for row in abstracts]).T
    dense = [[abstracts[place]["doc_id"] for place in np.argsort(-row)[:100]] for row in cosines]
    table = lancedb.connect(WORK / "reference").create_table("abstracts", abstracts, mode="overwrite")
    table.create_fts_index("text")
    searches = (table.search(MatchQuery(query, "text")).limit(100) for query in queries.values())
    bm25 = [search.to_arrow()["doc_id"].to_pylist() for search in searches]

    def fuse(*rankings):
        votes = {}
        for ranking in rankings:
            for rank, document in enumerate(ranking, 1):
                votes[document] = votes.get(document, 0) + 1 / (60 + rank)
        return sorted(votes, key=votes.get, reverse=True)

    report_cranfield("sentence-transformers", dense)
    report_cranfield("LanceDB's BM25", bm25)
    report_cranfield("their reciprocal-rank fusion", list(map(fuse, dense, bm25)))


@torch.inference_mode()
def coco_reference():
    model, processor = AutoModel.from_pretrained(SIGLIP), AutoProcessor.from_pretrained(SIGLIP)
    pictures = [Image.open(photos / name).convert("RGB") for name in captions]
    texts = [caption.lower() for caption in first_captions]
    inputs = processor(text=texts, images=pictures, padding="max_length", max_length=64, return_tensors="pt")
    firsts = model(**inputs).logits_per_text.argmax(1).numpy()
    line("COCO, photo first: transformers", np.mean(firsts == np.arange(len(firsts))))


def ids(store):
    return [[hit.id for hit in hits] for hits in store.search_many(queries.values())]


def photo_first(store):
    found = store.search_many(first_captions, k=1)
    return np.mean([hits[0].path.name == name for hits, name in zip(found, captions, strict=True)])


cranfield_references()
report_cranfield("polyvec", ids(new_store("abstracts", documents)))
both = new_store("both", documents, photos)
report_cranfield("polyvec, with the photos", ids(both))
coco_reference()
line("COCO, photo first: polyvec", photo_first(new_store("photos", photos)))
line("COCO, photo first: polyvec, with Cranfield", photo_first(both))
sentences, originals = german("test2016")
found = new_store("german", sentences).search_many(originals, k=1)
line(
    "Multi30k, German sentence first: polyvec",
    np.mean([hits[0].id == str(n) for n, hits in enumerate(found)]),
)
