"""The models polyvec knows by name. Plain data: adding one is adding a row."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Entry:
    name: str
    source: str  # on Hugging Face
    revision: str
    takes: tuple[str, ...]
    dim: int
    megabytes: int
    licence: str
    about: str


# fmt: off
CATALOGUE = (
    Entry("minilm", "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
          ("text",), 384, 92, "Apache-2.0", "English text; the default"),
    Entry("multilingual-minilm", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
          "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
          ("text",), 384, 485, "Apache-2.0", "Text in 50 languages; the default for other languages"),
    Entry("e5-small", "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52",
          ("text",), 384, 134, "MIT", "English text, in passages twice as long"),
    Entry("mpnet", "sentence-transformers/all-mpnet-base-v2", "e8c3b32edf5434bc2275fc9bab85f82640a19130",
          ("text",), 768, 439, "Apache-2.0", "English text; larger and slower"),
    Entry("siglip2", "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
          ("picture", "text"), 768, 1539, "Apache-2.0", "Pictures and frames, found by words; the default"),
    Entry("dinov2-small", "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056",
          ("picture",), 384, 88, "Apache-2.0", "Pictures, found by example only"),
    Entry("resnet18", "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf",
          ("picture",), 512, 47, "Apache-2.0", "Pictures, found by example only; fast"),
    Entry("whisper-base", "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb",
          ("sound",), 512, 295, "Apache-2.0", "Speech and sound; the default"),
    Entry("whisper-tiny", "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
          ("sound",), 384, 155, "Apache-2.0", "Speech and sound; faster, with more mistakes"),
)
# fmt: on

DEFAULTS = {"text": "minilm", "picture": "siglip2", "sound": "whisper-base"}
DETECTOR, VISION_LANGUAGE = "facebook/detr-resnet-50", "HuggingFaceTB/SmolVLM-256M-Instruct"
MULTILINGUAL = "multilingual-minilm"


class Method(NamedTuple):
    place: str  # module:Class, under polyvec.encoders unless it is one of the tasks
    about: str


TRAINED = {
    "word2vec": Method("words.word2vec:Word2Vec", "Word and item vectors"),
    "fasttext": Method("words.fasttext:FastText", "Word vectors from character n-grams"),
    "doc2vec": Method("words.doc2vec:Doc2Vec", "Paragraph vectors"),
    "bow": Method("counts.bag:BagOfWords", "Counts of words and n-grams"),
    "tfidf": Method("counts.bag:TfIdf", "Counts weighted by rarity"),
    "lda": Method("topics.lda:LDA", "Topics"),
    "classifier": Method(
        "tasks.classify.classifier:Classifier", "Labels for text, pictures, sound and video"
    ),
    "rotation": Method("networks.rotation:Rotation", "A picture encoder, without labels"),
    "contrastive": Method(
        "networks.contrastive:Contrastive", "One space for pairs of texts, or texts and pictures"
    ),
    "tagger": Method("tasks.annotate.tagger:Tagger", "Parts of speech and lemmas, or named entities"),
    "parser": Method("tasks.annotate.parser:Parser", "Dependency trees, with tags and lemmas"),
    "grammar": Method("tasks.grammar.model:Grammar", "Phrase structure"),
    "translator": Method(
        "tasks.write.translator:Translator", "Translations, summaries or any text from text"
    ),
    "language-model": Method("tasks.write.language_model:LanguageModel", "Perplexity, and new text"),
    "captioner": Method("tasks.describe.captioner:Captioner", "Captions for pictures or videos"),
    "detector": Method("tasks.locate.detector:Detector", "Boxes, and masks, for objects"),
    "segmenter": Method("tasks.locate.segmenter:Segmenter", "A class for each pixel"),
    "gan": Method("tasks.paint.gan:Gan", "New pictures like some"),
    "compressor": Method("compressor:Compressor", "PCA, whitening and a byte a value for any vectors"),
}
# A store knows these by name alone, so a formula that changes its vectors needs a new name.
FORMULAS = {
    "hog": Method("handmade.pictures:Hog", "Pictures, by the shapes of their edges"),
    "gabor": Method("handmade.pictures:Gabor", "Pictures, by texture"),
    "color": Method("handmade.pictures:Color", "Pictures, by colour"),
    "flow": Method("handmade.motion:Flow", "Video, by motion"),
    "mel": Method("handmade.sounds:Mel", "Sound, by its mel spectrum"),
    "mfcc": Method("handmade.sounds:Mfcc", "Sound, by its cepstral coefficients"),
}
VIDEO = Method("video:VideoFeatures", "A picture and a sound vector for each second, from any two models")


def look_up(name: str) -> Entry | None:
    """Find a model by its short name or its Hugging Face id."""
    return next((entry for entry in CATALOGUE if name.lower() in (entry.name, entry.source.lower())), None)


def is_built_in(model: object) -> bool:
    """Whether it names a formula or video features, which have no files. A `Path` never does."""
    return isinstance(model, str) and model.lower() in (*FORMULAS, "video")
