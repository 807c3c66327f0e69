"""The `train` commands."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from polyvec.cli import pictures, reports, show, texts
from polyvec.cli.options import Data, Json, ModelOutput, as_typed, given, table_options, typed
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

train = App(name="train", help="Train a model on your own data.", sort_key=5)

DATA = {
    "classifier": "A labelled table, or a folder with a sub-folder for each class.",
    "rotation": "A folder of pictures, or a table with a file column.",
    "contrastive": "A table with two text columns, or a text column and a file column.",
    "tagger": "A CoNLL-U or BIO file, or a folder of them.",
    "parser": "A CoNLL-U file, or a treebank's folder.",
    "grammar": "A file or folder of bracketed trees, or a file of rules in NLTK's notation.",
    "translator": "A table with a column of sources and one of targets.",
    "captioner": "COCO's captions, or a table with a file column and a text column.",
    "detector": "Annotations in COCO's format, or their folder.",
    "segmenter": "A folder with images and masks, a table with file and mask columns, or COCO annotations.",
    "gan": "A folder of pictures, or a table with a file column.",
    "compressor": "A .npy or .parquet file, as `polyvec embed` writes.",
}
StartFrom = Annotated[
    Path | None, Parameter(help="Train this model further, with its own settings unless you give others.")
]


def add_command(
    kind: str, about: str, settings_class: type, columns_class: type, can_go_on: bool = False
) -> None:
    """Cyclopts reads the options from the annotations, which differ for each kind."""

    def command(
        data: Data,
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
            model = train_and_save(kind, data, output, typed(settings), start_from, progress, given(columns))
        if json:
            show.json_line(model.summary())
        elif kind == "classifier":
            reports.classifier(model.summary(), output)
        elif kind in texts.KINDS + pictures.KINDS:
            reports.task(model, output)
        else:
            show.trained(model, output)

    command.__annotations__ |= {
        "data": Annotated[Path, Parameter(help=DATA[kind])] if kind in DATA else Data,
        "start_from": StartFrom if can_go_on else Annotated[None, Parameter(parse=False)],
        "settings": as_typed(settings_class),
        "columns": table_options(columns_class),
    }
    train.command(command, name=kind, help=about, sort_key=len(list(train)))


add_command(
    "classifier", "Learn to label texts, pictures, sounds or videos.", ClassifierSettings, ExampleColumns
)
add_command("word2vec", "Learn a vector for each word or item.", Word2VecSettings, CorpusColumns, True)
add_command(
    "fasttext",
    "Learn word vectors from character n-grams, so that unseen words get one too.",
    FastTextSettings,
    CorpusColumns,
    True,
)
add_command(
    "doc2vec",
    "Learn a vector for each line, row or file, and for any new text.",
    Doc2VecSettings,
    CorpusColumns,
)
add_command(
    "bow",
    "Learn a vocabulary, to count its words and n-grams in any text.",
    BagOfWordsSettings,
    DocumentColumns,
)
add_command("tfidf", "Learn a vocabulary, and how rare each of its terms is.", TfIdfSettings, DocumentColumns)
add_command("lda", "Find the topics of some documents.", LDASettings, TopicColumns)
add_command(
    "compressor", "Learn to shrink vectors by PCA and a byte a value.", CompressorSettings, VectorColumns
)
add_command("rotation", "Learn a picture encoder without labels.", RotationSettings, PredictColumns)
add_command(
    "contrastive", "Learn one space for pairs that belong together.", ContrastiveSettings, PredictColumns
)
add_command(
    "tagger", "Learn parts of speech and lemmas, or named entities.", AnnotatorSettings, ValidationFile
)
add_command("parser", "Learn dependency trees, with tags and lemmas.", AnnotatorSettings, ValidationFile)
add_command(
    "grammar",
    "Learn phrase structure from trees, or take a written grammar.",
    GrammarSettings,
    ValidationFile,
)
add_command("translator", "Learn to turn one text into another.", TranslatorSettings, PairColumns)
add_command("language-model", "Learn to score and write text.", LanguageModelSettings, DocumentColumns)
add_command("captioner", "Learn to describe pictures or videos.", CaptionerSettings, PredictColumns)
add_command(
    "detector", "Learn to find objects, with their masks if there are any.", DetectorSettings, ValidationFile
)
add_command("segmenter", "Learn a class for each pixel.", SegmenterSettings, ValidationFile)
add_command("gan", "Learn to make pictures like some.", GanSettings, FileColumns)
