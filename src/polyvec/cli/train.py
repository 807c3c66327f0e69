"""The `train` commands."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from cyclopts import App, Parameter

from polyvec.cli import show
from polyvec.cli.options import Json, as_typed, given, table_options, typed
from polyvec.cli.trained import show_trained
from polyvec.encoders.compressor_settings import CompressorSettings
from polyvec.encoders.counts.settings import BagOfWordsSettings, TfIdfSettings
from polyvec.encoders.networks.settings import ContrastiveSettings, RotationSettings
from polyvec.encoders.topics.settings import LDASettings
from polyvec.encoders.words.settings import Doc2VecSettings, FastTextSettings, Word2VecSettings
from polyvec.read.columns import (
    CorpusColumns,
    DocumentColumns,
    ExampleColumns,
    FileColumns,
    PairColumns,
    PredictColumns,
    TopicColumns,
    ValidationFile,
    VectorColumns,
)
from polyvec.tasks.annotate.settings import AnnotatorSettings
from polyvec.tasks.classify.settings import ClassifierSettings
from polyvec.tasks.describe.settings import CaptionerSettings
from polyvec.tasks.grammar.settings import GrammarSettings
from polyvec.tasks.locate.settings import DetectorSettings, SegmenterSettings
from polyvec.tasks.paint.settings import GanSettings
from polyvec.tasks.write.settings import LanguageModelSettings, TranslatorSettings

train = App(name="train", help="Train a model on your own data.", sort_key=6)


class Kind(NamedTuple):
    about: str
    settings: type
    columns: type
    data: str = "A text file (a sentence or document on each line), a table or a folder."
    can_go_on: bool = False


PICTURES = "A folder of pictures, or a table with a file column."
KINDS = {
    "classifier": Kind(
        "Learn to label texts, pictures, sounds or videos.",
        ClassifierSettings,
        ExampleColumns,
        "A labelled table, or a folder with a sub-folder for each class.",
    ),
    "word2vec": Kind(
        "Learn a vector for each word or item.", Word2VecSettings, CorpusColumns, can_go_on=True
    ),
    "fasttext": Kind(
        "Learn word vectors from character n-grams, so that unseen words get one too.",
        FastTextSettings,
        CorpusColumns,
        can_go_on=True,
    ),
    "doc2vec": Kind(
        "Learn a vector for each line, row or file, and for any new text.", Doc2VecSettings, CorpusColumns
    ),
    "bow": Kind(
        "Learn a vocabulary, to count its words and n-grams in any text.", BagOfWordsSettings, DocumentColumns
    ),
    "tfidf": Kind("Learn a vocabulary, and how rare each of its terms is.", TfIdfSettings, DocumentColumns),
    "lda": Kind("Find the topics of some documents.", LDASettings, TopicColumns),
    "compressor": Kind(
        "Learn to shrink vectors by PCA and a byte a value.",
        CompressorSettings,
        VectorColumns,
        "A .npy or .parquet file, as `polyvec embed` writes.",
    ),
    "rotation": Kind("Learn a picture encoder without labels.", RotationSettings, PredictColumns, PICTURES),
    "contrastive": Kind(
        "Learn one space for pairs that belong together.",
        ContrastiveSettings,
        PredictColumns,
        "A table with two text columns, or a text column and a file column.",
    ),
    "tagger": Kind(
        "Learn parts of speech and lemmas, or named entities.",
        AnnotatorSettings,
        ValidationFile,
        "A CoNLL-U or BIO file, or a folder of them.",
    ),
    "parser": Kind(
        "Learn dependency trees, with tags and lemmas.",
        AnnotatorSettings,
        ValidationFile,
        "A CoNLL-U file, or a treebank's folder.",
    ),
    "grammar": Kind(
        "Learn phrase structure from trees, or take a written grammar.",
        GrammarSettings,
        ValidationFile,
        "A file or folder of bracketed trees, or a file of rules in NLTK's notation.",
    ),
    "translator": Kind(
        "Learn to turn one text into another.",
        TranslatorSettings,
        PairColumns,
        "A table with a column of sources and one of targets.",
    ),
    "language-model": Kind("Learn to score and write text.", LanguageModelSettings, DocumentColumns),
    "captioner": Kind(
        "Learn to describe pictures or videos.",
        CaptionerSettings,
        PredictColumns,
        "COCO's captions, or a table with a file column and a text column.",
    ),
    "detector": Kind(
        "Learn to find objects, with their masks if there are any.",
        DetectorSettings,
        ValidationFile,
        "Annotations in COCO's format, or their folder.",
    ),
    "segmenter": Kind(
        "Learn a class for each pixel.",
        SegmenterSettings,
        ValidationFile,
        "A folder with images and masks, a table with file and mask columns, or COCO annotations.",
    ),
    "gan": Kind("Learn to make pictures like some.", GanSettings, FileColumns, PICTURES),
}
ModelOutput = Annotated[Path, Parameter(alias="-o", help="The folder to save the model in.")]
StartFrom = Annotated[
    Path | None, Parameter(help="Train this model further, with its own settings unless you give others.")
]


def add_command(name: str, kind: Kind) -> None:
    """Cyclopts reads the options from the annotations, which differ for each kind."""

    def command(
        data: Path,
        /,
        *,
        output: ModelOutput,
        start_from: Any = None,
        json: Json = False,
        settings: Any = None,
        columns: Any = None,
    ) -> None:
        from polyvec.encoders.train import train_and_save

        with show.progress_bar("Training") as progress:
            model = train_and_save(name, data, output, typed(settings), start_from, progress, given(columns))
        show.json_line(model.summary()) if json else show_trained(model, output)

    command.__annotations__ |= {
        "data": Annotated[Path, Parameter(help=kind.data)],
        "start_from": StartFrom if kind.can_go_on else Annotated[None, Parameter(parse=False)],
        "settings": as_typed(kind.settings),
        "columns": table_options(kind.columns),
    }
    train.command(command, name=name, help=kind.about, sort_key=len(list(train)))


for name, kind in KINDS.items():
    add_command(name, kind)
