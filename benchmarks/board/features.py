"""The rows of the board. A feature's name is that of its functions in `ours` and `peers`."""

from collections.abc import Callable
from dataclasses import dataclass

from board import inputs as made
from board.words import LABELS, QUERIES, SWEEPS


@dataclass
class Feature:
    name: str
    title: str
    peer: str
    sizes: dict[str, Callable]  # a small and a large input, by what the table calls them
    command: str = ""  # in which {} is the input, and {out} the stem of an output
    model: Callable | None = None  # gives the {model} that both sides need
    serve: str = ""  # the arguments of `polyvec serve`


def sized(make, sizes, *more):
    return {name: lambda own=own: make(own, *more) for name, own in sizes.items()}


def counted(make, noun, small, large, *more):
    return sized(make, {f"{own:,} {noun}{'s' * (own > 1)}": own for own in (small, large)}, *more)


CORPUS = sized(made.corpus, {"34,000 words": "tutorial", "1.4 million words": "_"}, ".txt")
STORES = counted(made.stores, "row", 300, 12_000)
PICTURE = {
    "0.2 megapixels": lambda: made.example("messi5.jpg"),
    "5 megapixels": lambda: made.wallpaper("Wood.jpg"),
}
WORDS = "{} --tokenizer whitespace --dim 100 --epochs 5 -o {out}"

# fmt: off
FEATURES = [
    Feature("index", "`index`, text", "sentence-transformers, LanceDB",
            sized(made.manual, {"2 files": "installing+distributing", "37 files": "tutorial+howto"}),
            "index {} --store {out}"),
    Feature("search", "`search`", "sentence-transformers, LanceDB", STORES,
            f"search '{QUERIES[0]}' --store {{}}/ours", serve="--store {}/ours"),
    Feature("cluster", "`cluster`", "Faiss, scikit-learn", STORES, "cluster --count 10 --store {}/ours"),
    Feature("duplicates", "`duplicates`", "Faiss", STORES, "duplicates --store {}/ours"),
    Feature("embed_text", "`embed`, text", "sentence-transformers",
            counted(made.sayings, "text", 1, 2000, ".txt"), "embed {} -o {out}.npy", serve="minilm"),
    Feature("embed_pictures", "`embed`, pictures", "transformers", counted(made.photos, "photo", 1, 24),
            "embed {} -o {out}.npy"),
    Feature("transcribe", "Transcribing", "faster-whisper, int8",
            sized(made.prompt, {"6 s": "vm-intro", "73 s": "demo-instruct"}),
            model=lambda: made.converted("whisper")),
    Feature("video", "`embed`, video", "transformers",
            sized(made.example, {"11 s": "Megamind.avi", "80 s": "vtest.avi"}),
            "embed {} --level frame -o {out}.parquet"),
    Feature("word2vec", "`train word2vec`", "gensim", CORPUS, f"train word2vec {WORDS}"),
    Feature("fasttext", "`train fasttext`", "gensim", CORPUS, f"train fasttext {WORDS}"),
    Feature("doc2vec", "`train doc2vec`", "gensim", CORPUS, f"train doc2vec --architecture dbow {WORDS}"),
    Feature("similar", "`similar`", "gensim", counted(made.word_vectors, "word", 10_000, 400_000),
            "similar {}/ours word1", serve="{}/ours"),
    Feature("tfidf", "`train tfidf`", "scikit-learn", CORPUS, "train tfidf {} -o {out}"),
    Feature("lda", "`train lda`", "tomotopy", CORPUS,
            f"train lda {{}} --topics 20 --iterations {SWEEPS} --starts 1 -o {{out}}"),
    Feature("hog", "`filter hog`", "scikit-image", PICTURE, "filter hog {} -o {out}.npy"),
    Feature("gabor", "`filter gabor`", "OpenCV", PICTURE, "filter gabor {} -o {out}.png"),
    Feature("mfcc", "`embed --model mfcc`", "librosa", counted(made.prompts, "recording", 1, 300),
            "embed {} --model mfcc -o {out}.npy"),
    Feature("compressor", "`train compressor`", "scikit-learn",
            counted(made.vectors, "vector", 2000, 200_000, ".npy"), "train compressor {} --dim 128 -o {out}"),
    Feature("train_classifier", "`train classifier`", "sentence-transformers, scikit-learn",
            counted(made.sayings, "text", 100, 2000, ".csv"), "train classifier {} -o {out}"),
    Feature("predict", "`predict`, labels", "sentence-transformers, scikit-learn",
            counted(made.sayings, "text", 1, 1000, ".txt"), "predict {model}/ours {} -o {out}.csv",
            made.classifiers),
    Feature("explain", "`explain`", "sentence-transformers, scikit-learn",
            sized(made.passage, {"10 words": 10, "100 words": 100}, ".txt"), "explain {model}/ours {}",
            made.classifiers),
    Feature("zero_shot", "`classify`", "sentence-transformers",
            counted(made.sayings, "text", 1, 1000, ".txt"),
            f"classify {{}} --labels {','.join(LABELS)} --model minilm -o {{out}}.csv"),
    Feature("parse", "`predict`, dependencies", "spaCy", counted(made.sayings, "text", 1, 5000, ".txt"),
            "predict {model}/ours {} -o {out}.conllu", made.parsers),
    Feature("entities", "`predict`, entities", "transformers", counted(made.sayings, "text", 1, 200, ".txt"),
            "predict dslim/bert-base-NER {} -o {out}.csv"),
    Feature("trees", "`predict`, phrase trees", "NLTK", counted(made.sentences, "sentence", 1, 20, ".txt"),
            "predict {model}/ours {} -o {out}.mrg", made.grammars),
    Feature("translate", "`predict`, T5", "CTranslate2, int8",
            counted(made.sentences, "sentence", 1, 200, ".txt"),
            "predict google-t5/t5-small {} --task translation_en_to_de -o {out}.txt",
            lambda: made.converted("t5")),
    Feature("caption", "`caption`", "transformers", counted(made.photos, "photo", 1, 12),
            "caption {} -o {out}.csv"),
    Feature("detect", "`detect`", "transformers", counted(made.photos, "photo", 1, 12),
            "detect {} -o {out}.json"),
]
# fmt: on
