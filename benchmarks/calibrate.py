"""The development sets on which the weights in store/calibration.py were chosen. No test data is used."""

import numpy as np
from common import DATA, WORK, coco, cranfield, german, line, ndcg, rows, table

import polyvec
from polyvec.store import calibration


def store_of(name, *paths):
    store = polyvec.Store(WORK / name)
    store.index(*paths)
    return store


def first_is(store, queries, wanted):
    firsts = [hits[0].id or hits[0].path.name for hits in store.search_many(queries, k=1)]
    return float(np.mean([first == str(right) for first, right in zip(firsts, wanted, strict=False)]))


documents, queries, relevant = cranfield()
odd = [number for number in queries if number % 2]
photos, captions = coco()
second_captions = [own[1] for own in captions.values()]
sentences, originals = german("val")
news = rows(DATA / "text/bbc-news.tsv.gz")[::4]
titles = [article["title"] for article in news[:140]]
with_abstracts = store_of("dev-text", documents, photos)
with_news = store_of("dev-news", table("news", [article["text"] for article in news]), photos)
in_german = store_of("dev-de", sentences)

chosen = calibration.KEYWORD_WEIGHT, calibration.CHANCE, calibration.ODDS["picture"][1]
line(
    "weight, chance, even", "Cranfield odd", "COCO + Cranfield", "COCO + news", "news titles", "Multi30k val"
)
for place, values in enumerate([(0, 1, 2.5, 4), (0, 0.2), (0.5, 0.6, 0.85, 1.0)]):
    for value in values:
        weights = (*chosen[:place], value, *chosen[place + 1 :])
        calibration.KEYWORD_WEIGHT, calibration.CHANCE, even = weights
        calibration.ODDS["picture"] = calibration.ODDS["picture"][0], even
        found = with_abstracts.search_many([queries[number] for number in odd])
        line(
            weights,
            np.mean(
                [ndcg([hit.id for hit in hits], relevant[n]) for n, hits in zip(odd, found, strict=True)]
            ),
            first_is(with_abstracts, second_captions, captions),
            first_is(with_news, second_captions, captions),
            first_is(with_news, titles, range(len(titles))),
            first_is(in_german, originals[:500], range(500)),
        )
