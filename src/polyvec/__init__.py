"""Turn text, images, audio and video into vectors, and put them to work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polyvec import filters
    from polyvec.core.errors import PolyvecError, UnreadableFile
    from polyvec.encoders.compressor import Compressor
    from polyvec.encoders.counts.bag import BagOfWords, TfIdf
    from polyvec.encoders.load import load
    from polyvec.encoders.networks.contrastive import Contrastive
    from polyvec.encoders.networks.rotation import Rotation
    from polyvec.encoders.topics.lda import LDA
    from polyvec.encoders.video import VideoFeatures
    from polyvec.encoders.words.doc2vec import Doc2Vec
    from polyvec.encoders.words.fasttext import FastText
    from polyvec.encoders.words.word2vec import Word2Vec
    from polyvec.read.examples import Clip
    from polyvec.store.hit import Hit
    from polyvec.store.store import Store
    from polyvec.tasks.annotate.linking import Linker
    from polyvec.tasks.annotate.parser import Parser
    from polyvec.tasks.annotate.tagger import Tagger
    from polyvec.tasks.classify.classifier import Classifier
    from polyvec.tasks.classify.zero_shot import ZeroShot
    from polyvec.tasks.cluster import find_clusters
    from polyvec.tasks.describe.captioner import Captioner
    from polyvec.tasks.describe.vision_language import VisionLanguage
    from polyvec.tasks.duplicates import find_duplicates
    from polyvec.tasks.explain.search import explain_hit
    from polyvec.tasks.grammar.model import Grammar
    from polyvec.tasks.locate.detector import Detector
    from polyvec.tasks.locate.segmenter import Segmenter
    from polyvec.tasks.paint.diffusion import TextToPicture
    from polyvec.tasks.paint.gan import Gan
    from polyvec.tasks.paint.style import Stylizer
    from polyvec.tasks.write.language_model import LanguageModel
    from polyvec.tasks.write.translator import Translator
    from polyvec.text.pipeline import TextPipeline

__all__ = [
    "LDA",
    "BagOfWords",
    "Captioner",
    "Classifier",
    "Clip",
    "Compressor",
    "Contrastive",
    "Detector",
    "Doc2Vec",
    "FastText",
    "Gan",
    "Grammar",
    "Hit",
    "LanguageModel",
    "Linker",
    "Parser",
    "PolyvecError",
    "Rotation",
    "Segmenter",
    "Store",
    "Stylizer",
    "Tagger",
    "TextPipeline",
    "TextToPicture",
    "TfIdf",
    "Translator",
    "UnreadableFile",
    "VideoFeatures",
    "VisionLanguage",
    "Word2Vec",
    "ZeroShot",
    "explain_hit",
    "filters",
    "find_clusters",
    "find_duplicates",
    "load",
]

# Names are imported on first use, so that `import polyvec` costs nothing.
_HOMES = {
    "BagOfWords": "encoders.counts.bag",
    "TfIdf": "encoders.counts.bag",
    "Compressor": "encoders.compressor",
    "VideoFeatures": "encoders.video",
    "Classifier": "tasks.classify.classifier",
    "ZeroShot": "tasks.classify.zero_shot",
    "Clip": "read.examples",
    "Rotation": "encoders.networks.rotation",
    "Contrastive": "encoders.networks.contrastive",
    "find_clusters": "tasks.cluster",
    "find_duplicates": "tasks.duplicates",
    "explain_hit": "tasks.explain.search",
    "Tagger": "tasks.annotate.tagger",
    "Parser": "tasks.annotate.parser",
    "Linker": "tasks.annotate.linking",
    "Grammar": "tasks.grammar.model",
    "Translator": "tasks.write.translator",
    "LanguageModel": "tasks.write.language_model",
    "VisionLanguage": "tasks.describe.vision_language",
    "Captioner": "tasks.describe.captioner",
    "Detector": "tasks.locate.detector",
    "Segmenter": "tasks.locate.segmenter",
    "Stylizer": "tasks.paint.style",
    "Gan": "tasks.paint.gan",
    "TextToPicture": "tasks.paint.diffusion",
    "LDA": "encoders.topics.lda",
    "TextPipeline": "text.pipeline",
    "Doc2Vec": "encoders.words.doc2vec",
    "FastText": "encoders.words.fasttext",
    "Word2Vec": "encoders.words.word2vec",
    "Hit": "store.hit",
    "PolyvecError": "core.errors",
    "Store": "store.store",
    "UnreadableFile": "core.errors",
    "load": "encoders.load",
}


def __getattr__(name: str) -> Any:
    if name == "filters":
        return import_module("polyvec.filters")
    if name not in _HOMES:
        raise AttributeError(f"module 'polyvec' has no attribute {name!r}")
    return getattr(import_module(f"polyvec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
