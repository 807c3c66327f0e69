"""From a text file to a saved model, with gensim or fastText: PEER KIND CORPUS OUTPUT SETTINGS-AS-JSON."""

import json
import os
import sys
import time

peer, kind, corpus, output, settings = sys.argv[1:]
settings, threads = json.loads(settings), len(os.sched_getaffinity(0))
architecture, hierarchical = settings["architecture"], settings["loss"] == "hierarchical"

if peer == "fasttext":
    import fasttext

    start = time.perf_counter()
    options = {
        "dim": settings["dim"],
        "lr": settings["learning_rate"],
        "epoch": settings["epochs"],
        "t": 1e-3,
    }
    model = fasttext.train_unsupervised(corpus, model=architecture, thread=threads, verbose=0, **options)
    print(time.perf_counter() - start)
    model.save_model(output)
else:
    from gensim.models import Doc2Vec, FastText, Word2Vec

    options = {"vector_size": settings["dim"], "alpha": settings["learning_rate"], "seed": settings["seed"]}
    options |= {"hs": int(hierarchical), "negative": 0 if hierarchical else 5, "workers": threads}
    options |= (
        {"dm": int(architecture == "dm")} if kind == "doc2vec" else {"sg": int(architecture == "skipgram")}
    )
    model = {"word2vec": Word2Vec, "fasttext": FastText, "doc2vec": Doc2Vec}[kind](
        epochs=settings["epochs"], **options
    )
    model.build_vocab(corpus_file=corpus)
    start = time.perf_counter()
    model.train(
        corpus_file=corpus,
        total_examples=model.corpus_count,
        total_words=model.corpus_total_words,
        epochs=model.epochs,
    )
    print(time.perf_counter() - start)
    model.save(output)
