import csv
import pickle
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image
from samples import MINILM, labelled_texts, marked_pictures, tone, write_files, write_media, write_motion
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import polyvec
from polyvec import Classifier, Clip, PolyvecError, ZeroShot
from polyvec.tasks.classify import linear, scores
from polyvec.tasks.classify.labels import Labels

TEXTS, LABELS = labelled_texts()
NEW_TEXTS, NEW_LABELS = labelled_texts(40, seed=1)


def write_table(path, rows, **options):
    with open(path, "w", newline="", encoding=options.pop("encoding", "utf-8")) as file:
        csv.writer(file, **options).writerows(rows)
    return Path(path)


@pytest.mark.parametrize("several", [False, True])
def test_the_regression_is_scikit_learns(several):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 6)).astype(np.float32)
    classes = np.arange(300) % (2 if several else 3)
    features[:, 0] += classes - classes.mean()
    targets = (
        np.eye(3, dtype=np.float32)[classes][:, 1:2] if several else np.eye(3, dtype=np.float32)[classes]
    )
    theirs = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(features, classes).coef_.T
    assert linear.regress(features, targets, several, 2.0, None) == pytest.approx(theirs, abs=0.02)


def test_confidence_is_calibrated_and_noise_scores_as_noise():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(6000, 20))
    labels = rng.random(6000) < 1 / (1 + np.exp(2 - features[:, 0]))
    model = Classifier().fit(features[:2000], labels[:2000])
    assert model.evaluate(features[2000:], labels[2000:])["calibration_error"] < 0.025
    assert (
        Classifier(balanced=True)
        .fit(features, labels)
        .evaluate(features, labels)["classes"]["True"]["recall"]
        > 0.6
    )
    noises = [Classifier().fit(rng.normal(size=(100, 500)), np.arange(100) % 2) for _ in range(20)]
    assert np.mean([own.report_["accuracy"] for own in noises]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([own.predict_proba(rng.normal(size=(50, 500))).max(1) for own in noises]) < 0.58


@pytest.mark.parametrize("copy", [str.upper, "{}. Thanks".format])
def test_copies_never_straddle_a_split(copy):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 2000, 8)) for _ in range(100)]
    labels = rng.integers(0, 2, 100).tolist()
    rows = [*texts, *map(copy, texts)]
    assert Classifier(encoder="tfidf").fit(rows, labels * 2).report_["accuracy"] < 0.7
    assert Classifier(network="mean", epochs=30).fit(rows, labels * 2).report_["accuracy"] < 0.8


def test_nor_do_near_copies_or_groups():
    rng = np.random.default_rng(0)
    features, labels = np.tile(rng.normal(size=(100, 300)), (2, 1)), np.tile(rng.integers(0, 2, 100), 2)
    assert Classifier().fit(features + rng.normal(0, 0.01, features.shape), labels).report_["accuracy"] < 0.7
    features += rng.normal(0, 0.5, features.shape)
    assert Classifier().fit(features, labels).report_["accuracy"] > 0.8
    assert Classifier().fit(features, labels, groups=np.arange(200) % 100).report_["accuracy"] < 0.7


def test_scores_on_a_case_worked_by_hand():
    logits, targets = np.eye(2)[[0, 0, 0, 1] * 25], np.eye(2)[[0, 0, 1, 1] * 25]
    found = scores.score(logits, targets, Labels(["a", "b"], False, None), np.arange(100))
    assert (found["accuracy"], found["majority_baseline"], found["confusion"]) == (
        0.75,
        0.5,
        [[50, 0], [25, 25]],
    )
    assert found["interval"] == pytest.approx([0.657, 0.825], abs=0.001)
    assert found["classes"]["b"] == {"precision": 1, "recall": 0.5, "f1": pytest.approx(2 / 3), "rows": 50}
    assert scores.interval(np.arange(100) < 75, np.arange(100) // 25)[0] < 0.35


def test_a_table_from_training_to_a_workbook(command):
    rows = [
        [f"{n:03}", text, f" {label.upper()}" if n % 9 == 0 else label]
        for n, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]
    rows[5][2], rows[7][2] = "", "river" if LABELS[7] != "river" else "fruit"
    write_table("a.csv", [["Tickets"], ["ID", "Message", "Topic"], *rows], delimiter=";", encoding="cp1252")
    said = command("train", "classifier", "a.csv", "--label-column", "topic", "--encoder", "tfidf", "-o", "m")
    assert "Passed over 1 row with no label" in said
    assert "Most likely mislabelled:\n  007: " in said
    model = polyvec.load("m")
    assert model.classes_.tolist() == sorted(set(LABELS))
    assert not {"007", "river", "fruit"} & model.views_[0].encoder.vocabulary_.keys()
    assert Image.open("m/confusion.png").width > 200

    write_table("new.csv", [["id", "message", "Prediction"], ["007", NEW_TEXTS[0], "=1+1"], ["8", "", "x"]])
    command("predict", "m", "new.csv", "-o", "out.xlsx")
    header, first, empty = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in header] == [
        "id",
        "message",
        "Prediction",
        "prediction 2",
        "confidence",
        "error",
    ]
    assert [cell.value for cell in first[:4]] == ["007", NEW_TEXTS[0], "=1+1", NEW_LABELS[0]]
    assert (first[2].data_type, first[4].value > 0.9, empty[3].value) == ("s", True, None)
    command("predict", "m", "new.csv", "-o", "out.csv")
    assert ",'=1+1," in Path("out.csv").read_text("utf-8-sig")
    assert "was trained on" in command("predict", "m", "new.csv", "-o", "a.csv", status=1)
    write_files(Path("in"), {"own.csv": "text\nrivera"})
    assert "one of the inputs" in command("predict", "m", "in", "-o", "in/own.csv", status=1)
    assert "flatter it" in command("evaluate", "m", "a.csv")


def test_a_split_column_decides_what_is_learned_and_scored(command):
    splits = ["train"] * 120 + ["Dev"] * 50 + ["test"] * 30
    write_table(
        "a.csv", [["split", "text", "label"], *zip(splits, TEXTS, [*LABELS[:-1], "unheard of"], strict=True)]
    )
    [report] = command("train", "classifier", "a.csv", "--encoder", "bow", "-o", "m", "--json")
    assert (report["method"], report["rows"], report["trained_on"]) == ("the validation rows", 50, 120)
    [found] = command("evaluate", "m", "a.csv", "--json")
    assert (found["rows"], found["accuracy"]) == (30, pytest.approx(29 / 30))


def test_several_labels_in_a_cell(command):
    texts = [
        f"{one} {other}" if n % 2 else one
        for n, (one, other) in enumerate(zip(TEXTS, TEXTS[3:], strict=False))
    ]
    labels = ["; ".join(sorted({word[:5] for word in text.split()})) for text in texts]
    write_table("a.csv", [["text", "label"], *zip(texts, labels, strict=True)])
    assert "micro F1" in command("train", "classifier", "a.csv", "--encoder", "tfidf", "-o", "m")
    assert polyvec.load("m").predict(["rivera riverb metala metalb", "fruita fruitb"]) == [
        ["metal", "river"],
        ["fruit"],
    ]
    assert not Labels.learn(["Food, drink", "Rent, bills", "Other"], None).several
    assert not Labels.learn(["Paris, France", "Lyon, France", "Rome, Italy"], None).several


def test_a_pretrained_encoder_is_named_and_survives_saving_and_pickling():
    texts = [
        "I was charged twice",
        "Refund my payment",
        "The invoice is wrong",
        "The app crashes",
        "I get an error",
        "It will not load",
    ]
    model = Classifier(encoder=MINILM).fit(texts, [7, 7, 7, 8, 8, 8])
    model.save("m")
    assert Path("m/model-1.safetensors").stat().st_size < 100_000
    for copy in (model, polyvec.load("m"), pickle.loads(pickle.dumps(polyvec.load("m")))):
        assert copy.predict(["Why is my bill so high?", "The program froze"]).tolist() == [7, 8]
    with pytest.raises(PolyvecError, match="Use predict"):
        model.encode(texts)


def test_it_is_a_scikit_learn_classifier():
    assert cross_val_score(Classifier(encoder="tfidf"), TEXTS, LABELS, cv=2, scoring="f1_macro").min() > 0.95
    assert make_pipeline(polyvec.TfIdf(), Classifier()).fit(TEXTS, LABELS).score(NEW_TEXTS, NEW_LABELS) == 1


def test_a_folder_for_each_class_with_mixed_and_broken_files(command):
    for number, (picture, label) in enumerate(zip(*marked_pictures(40), strict=True)):
        (folder := Path("in", "train" if number < 30 else "test", label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{number}.png")
        write_media(folder / f"{number}.wav", wave=tone(0.3, 10 * number + (300 if label == "top" else 3000)))
    write_files(Path("in/train/top"), {"bad.png": b"no picture", "odd.xyz": b"?"})
    said = command("train", "classifier", "in", "--encoder", "hog", "--encoder", "mel", "-o", "m")
    assert "Skipped 2 files" in said
    assert "Read 60 labelled rows through hog, mel" in said
    assert command("evaluate", "m", "in", "--json")[0]["accuracy"] > 0.9
    found = {Path(row["input"]).name: row for row in command("predict", "m", "in/train/top", "--json")}
    assert (found["0.png"]["label"], found["0.wav"]["label"], found["bad.png"]["label"]) == (
        "top",
        "top",
        None,
    )
    assert "not supported" in found["odd.xyz"]["error"]
    with pytest.raises(PolyvecError, match="A string is always text"):
        polyvec.load("m").predict(["in/train/top/0.png"])


@pytest.mark.parametrize("fusion", ["early", "late", "attention"])
def test_fusion_uses_whichever_inputs_a_row_has(fusion):
    pictures, labels = marked_pictures(200)
    words = polyvec.Word2Vec(dim=16, sample=0).fit(labelled_texts(1200)[0])
    pools = {"top": [t for t in TEXTS if t[0] == "f"], "bottom": [t for t in TEXTS if t[0] == "r"]}
    texts = [pools[label][n // 2 % 40] for n, label in enumerate(labels)]
    rows = [
        (None if n % 3 == 0 else text, None if n % 3 == 1 else picture)
        for n, (text, picture) in enumerate(zip(texts, pictures, strict=True))
    ]
    Classifier(encoder=[words, "hog"], fusion=fusion).fit(rows[:150], labels[:150]).save("m")
    model = polyvec.load("m")
    assert model.score(rows[150:], labels[150:]) > 0.9
    assert model.predict([texts[0], pictures[1]]).tolist() == ["top", "bottom"]
    assert model.explain((None, pictures[0])).modalities == {"text": 0, "picture": 1}


def test_a_video_is_labelled_whole_or_second_by_second(command):
    rows = [["file", "start", "end", "label"]]
    for number in range(6):
        write_motion(Path(f"{number}.mp4"), moves := ["right", "down"][:: (-1) ** number], number)
        rows += [[f"{number}.mp4", second, f"0:0{second + 1}", move] for second, move in enumerate(moves)]
    polyvec.load("flow", grid=1).save("flow1")
    command("train", "classifier", write_table("a.csv", rows), "--encoder", "flow1", "-o", "m")
    new = write_motion(Path("new.mp4"), ["down", "down", "right"], 9)
    seconds = command("predict", "m", new, "--each-second", "--json")
    assert [(row["start_seconds"], row["label"]) for row in seconds] == [
        (0, "down"),
        (1, "down"),
        (2, "right"),
    ]
    model = polyvec.load("m")
    assert model.predict([write_motion(Path("whole.mp4"), ["down"]), Clip(new, 2, 3)]).tolist() == [
        "down",
        "right",
    ]
    assert np.argmax([chance for _, chance in model.explain(new, "right").seconds]) == 2


@pytest.mark.parametrize(
    ("inputs", "labels", "settings", "message"),
    [
        (TEXTS, ["a"] * 200, {}, "two classes or more"),
        (TEXTS, LABELS[:5], {}, "5 labels for 200 inputs"),
        (TEXTS, range(200), {}, "not classes"),
        (TEXTS, None, {}, "Give a label"),
        (["same"] * 6, [0, 1] * 3, {"encoder": "bow"}, "copies of each other"),
        (TEXTS, LABELS, {"encoder": "hog"}, "takes none of these inputs"),
        (TEXTS, LABELS, {"network": "resnet18"}, "no network 'resnet18' for text"),
        (TEXTS, LABELS, {"encoder": "mel", "finetune": True}, "cannot be trained further"),
    ],
)
def test_what_cannot_be_learned_is_named(inputs, labels, settings, message):
    with pytest.raises(PolyvecError, match=message):
        Classifier(**settings).fit(inputs, labels)


def test_zero_shot_text(command):
    Path("a.txt").write_text("The striker scored twice\nShares fell after the bank's results\n")
    found = command("classify", "a.txt", "--labels", "finance, football,cooking", "-k", 3, "--json")
    assert [row["label"] for row in found] == ["football", "finance"]
    assert sum(found[0]["scores"]) == pytest.approx(1, abs=1e-4)
    assert "different labels" in command("classify", "a.txt", "--labels", "a,A", status=2)


@pytest.mark.large
def test_zero_shot_pictures_and_the_default_encoders():
    from samples import photo

    cat, coffee = photo("chelsea.png"), photo("coffee.png")
    film = write_media(Path("a.mp4"), [(0, coffee.resize((300, 200)))])
    assert ZeroShot(["a cat", "coffee"]).predict([cat, film]).tolist() == ["a cat", "coffee"]
    model = Classifier().fit(
        [own.rotate(turn) for turn in (0, 30, 60) for own in (cat, coffee)], ["cat", "cup"] * 3
    )
    assert model.predict([cat.rotate(-20), film]).tolist() == ["cat", "cup"]


@pytest.mark.parametrize("settings", [{"encoder": "hog"}, {"network": "cnn", "epochs": 10}])
def test_photos_saved_again_stay_together_and_their_column_may_have_any_name(settings):
    rng, rows = np.random.default_rng(0), [["photo", "label"]]
    for number, blotches in enumerate(rng.integers(0, 256, (80, 4, 4, 3), np.uint8)):
        (folder := Path(rng.choice(["apples", "pears"]))).mkdir(exist_ok=True)
        for quality in (95, 80, 60):
            Image.fromarray(blotches).resize((48, 48)).save(
                path := folder / f"{number}_{quality}.jpg", quality=quality
            )
            rows.append([path, folder])
    model = Classifier(**settings).fit(write_table("a.csv", rows))
    assert model.columns_ == {"label_column": "label", "file_column": "photo", "text_column": []}
    assert model.report_["accuracy"] < 0.8
    with pytest.raises(PolyvecError, match="names files such as"):
        Classifier().fit(write_table("apples/a.csv", rows))


def test_a_column_that_gives_the_label_away_is_left_out_and_a_lost_one_is_missed(command):
    rows = [
        [text, text[::-1], f"Sent on to the {label} team", label]
        for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    rows = [[one.replace(label, "x"), other, *rest, label] for one, other, *rest, label in rows]
    write_table("a.csv", [["Subject", "Body", "Resolution", "label"], *rows])
    assert "Leaving out Resolution" in command("train", "classifier", "a.csv", "--encoder", "bow", "-o", "m")
    write_table("b.csv", [["Subject", "Message"], rows[0][:2]])
    assert "lacks the column 'Body'" in command("predict", "m", "b.csv", status=1)


def test_validation_rows_that_repeat_the_training_rows_are_not_believed():
    rows = [
        [split, text, label] for split in ("train", "dev") for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    model = Classifier(encoder="bow").fit(write_table("a.csv", [["split", "text", "label"], *rows]))
    assert model.report_["method"] == "cross-validation"
    assert model.evaluate([TEXTS[0].upper(), NEW_TEXTS[0]], LABELS[:1] * 2)["rows_learned_from"] == 1


def test_another_folder_beside_train_and_test_is_no_class():
    files = {
        f"train/{label}/{n}.txt": text
        for n, (text, label) in enumerate(zip(TEXTS[:40], LABELS, strict=False))
    }
    folder = write_files(Path("in"), files | {"test/river/a.txt": "rivera", "unlabelled/b.txt": "fruita"})
    assert Classifier(encoder="bow").fit(folder).classes_.tolist() == sorted(set(LABELS))


def test_scikit_learns_shapes_of_features_and_labels():
    features = np.random.default_rng(0).normal(size=(200, 3))
    named = np.where(features[:, 0] > 0, "Sport", "other")
    assert cross_val_score(Classifier(), list(features), named, cv=2, scoring="roc_auc").min() > 0.95
    columns = np.column_stack([features[:, :2] > 0, np.zeros(200)]).astype(int)
    assert (
        cross_val_score(Classifier(), features.tolist(), columns.tolist(), cv=2, scoring="f1_micro").min()
        > 0.9
    )
    assert Classifier().fit(features, columns).predict_proba(features).shape == (200, 3)
    model = Classifier(encoder="bow").fit(np.array(TEXTS, object)[:, None], LABELS)
    assert len(model.predict([TEXTS[0], 404])) == 2


@pytest.mark.parametrize(
    "labels",
    [["1,5", "2,5", "2", "5"], ["Yes, done", "Yes, open", "No, done", "No, open"], ["a", "b"] * 99 + ["a;b"]],
)
def test_what_only_looks_like_several_labels(labels):
    assert not Labels.learn(labels, None).several


def test_one_video_labelled_by_seconds_is_enough():
    path = write_motion(Path("a.mp4"), moves := ["right", "down"] * 8)
    clips = [Clip(path, second, second + 1) for second in range(16)]
    assert Classifier(encoder=polyvec.load("flow", grid=1)).fit(clips, moves).report_["accuracy"] > 0.8


def test_spellings_of_a_label_are_one_class():
    assert Labels.learn(["Billing", "Billing", "billing. ", "ＢＩＬＬＩＮＧ", 1, 1.0, "1"], None).classes == [
        1,
        "Billing",
    ]


def test_two_texts_in_a_row_are_told_apart_by_their_place():
    model = Classifier(encoder="bow").fit(list(zip(TEXTS, TEXTS[::-1], strict=True)), LABELS)
    assert model.predict([(NEW_TEXTS[0], None)]) == NEW_LABELS[:1]
    with pytest.raises(PolyvecError, match="takes 2 inputs in a row"):
        model.predict(NEW_TEXTS)


def test_labels_that_look_like_slips_are_pointed_out(caplog):
    names = ["Star Trek", "startrek", "sport", "sports", "?", "C", "C++", "A-", "A", "1.5", "15"]
    Classifier().fit(np.eye(11).repeat(3, 0), np.repeat(names, 3))
    assert "separate classes: 'Star Trek' and 'startrek'; 'sport' and 'sports'." in caplog.text
    assert "Learning '?' as a class" in caplog.text


def test_a_text_or_a_reported_row_can_be_given_on_the_command_line(command):
    write_table("a.csv", [["Title"], [], ["text", "label"], *zip(TEXTS, LABELS, strict=True)])
    Classifier(encoder="tfidf").fit(Path("a.csv")).save("model")
    assert f"\t{LABELS[0]} (" in command("predict", "model", TEXTS[0])
    command("predict", "model", " ".join(TEXTS), "-o", "out.csv")
    assert " ".join(TEXTS) in Path("out.csv").read_text()
    for typo in ("photos", "new tickets.csv", "model/no such", "a.cvs"):
        assert "There is no file" in command("predict", "model", typo, status=1)
    assert command("explain", "model", TEXTS[1]) in command("explain", "model", "a.csv", "--row", 5)
    assert "from line 4 to" in command("explain", "model", "a.csv", "--row", 1, status=2)
