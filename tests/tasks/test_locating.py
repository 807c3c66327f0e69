import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from picture_samples import save_turned, scene, write_scenes
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from samples import photo, write_files
from saved_samples import SAVED, unpacked

import polyvec
from polyvec import Detector, PolyvecError, Segmenter
from polyvec.core.compute import Compute
from polyvec.nets.backbone import fuse_resnets
from polyvec.nets.runtime import Runtime
from polyvec.read.coco import read_coco
from polyvec.read.masks import COLOUR, masked_from, values_of
from polyvec.tasks.locate.legend import Legend
from polyvec.tasks.locate.views import suited_tile, views_of

PICTURE, MASK, OBJECTS = scene(np.random.default_rng(99))


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """It finds the objects, if less surely than one that has a pretrained backbone."""
    return unpacked(SAVED / "format-1", "detector", tmp_path_factory.mktemp("saved"))


@pytest.fixture(scope="module")
def segmenter():
    pictures, masks, _ = zip(*(scene(np.random.default_rng(seed)) for seed in range(16)), strict=True)
    return Segmenter(
        backbone="none", classes=["disc,square"], epochs=12, batch_size=4, learning_rate=0.01
    ).fit(pictures, masks)


def test_results_are_cocos_and_the_scores_pycocotools(command, detector):
    truth = write_scenes("test", 6, seed=1)
    command("detect", truth, "--model", detector, "--threshold", 0, "-o", "found.json")
    [ours], coco = command("evaluate", detector, truth, "--json"), COCO(truth)
    for kind, prefix in (("bbox", ""), ("segm", "mask_")):
        judge = COCOeval(coco, coco.loadRes("found.json"), kind)
        for step in (judge.evaluate, judge.accumulate, judge.summarize):
            step()
        assert [ours[f"{prefix}map"], ours[f"{prefix}ap50"]] == pytest.approx(judge.stats[:2], abs=1e-6)
        assert ours[f"{prefix}ap50"] > 0
    assert Image.open("found/images/s0.png.png").size == (512, 384)


@pytest.mark.large
def test_a_detector_learns_boxes_and_masks():
    model = Detector(epochs=7, batch_size=2).fit(write_scenes("data", 19))
    scores = model.evaluate(write_scenes("test", 6, seed=1))
    assert min(scores["ap50"], scores["mask_ap50"]) > 0.7


def test_boxes_and_masks_lie_in_the_upright_picture(command, detector):
    save_turned(PICTURE, "turned.jpg")
    [found] = command(
        "segment", "turned.jpg", "--model", detector, "-o", "out.png", "--threshold", 0.3, "--json"
    )
    assert (found["width"], found["height"]) == PICTURE.size
    numbers = np.asarray(Image.open("out.mask.png"))
    for kind, box, _ in OBJECTS:
        number, own = next(pair for pair in enumerate(found["objects"], 1) if pair[1]["label"] == kind)
        assert own["bbox"] == pytest.approx(box, abs=6)
        right = np.asarray(MASK) == 1 + (kind == "square")
        assert (right & (numbers == number)).sum() / (right | (numbers == number)).sum() > 0.5
    assert len(json.loads(Path("out.json").read_text())) == len(found["objects"])


def test_tiles_find_small_objects_once_each(detector):
    model, large = (
        polyvec.load(detector),
        Image.fromarray(np.random.default_rng(0).integers(150, 200, (100, 200, 3), np.uint8)),
    )
    large.paste(PICTURE, (110, 30))
    model.size = 64  # at which the whole picture shows nothing
    [found] = model.predict(large, tile=64, threshold=0.3)
    for kind, (left, top, *sides), _ in OBJECTS:
        near = [
            own
            for own in found.objects
            if own.label == kind and own.bbox == pytest.approx([left + 110, top + 30, *sides], abs=8)
        ]
        assert len(near) == 1


def test_training_tiles_keep_boxes_and_masks_on_their_objects():
    coco = read_coco(write_scenes("large", 2, size=(900, 700)), "train")
    assert (suited_tile(coco.pictures, 1024), suited_tile(coco.pictures, 128)) == (None, 128)
    views = [own for own in views_of(coco.pictures[0], {7: 1, 3: 2}, 100, 128, True) if len(own.boxes)]
    assert len(views) > 2
    for view in views[1:]:
        pixels, target = view.tensors(True, "cpu")
        for mask, label, box in zip(target["masks"], target["labels"], target["boxes"], strict=True):
            assert pixels[:, mask > 0].mean(1).argmax() == 2 * (label - 1)
            assert mask.any(0).nonzero()[[0, -1], 0].tolist() == pytest.approx(box[::2].tolist(), abs=2.5)


def test_without_masks_it_is_a_faster_rcnn(command):
    write_scenes("data", 4, masks=False)
    command("train", "detector", "data", "-o", "m", "--epochs", 1)
    assert "mask_map" not in command("evaluate", "m", "data", "--json")[0]
    assert "no masks" in command("segment", "data/images", "--model", "m", status=1)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (
            lambda told: told["annotations"][1].update(bbox=[40, 30, 60, 46]),
            "annotation 2 has a box far outside",
        ),
        (lambda told: told["annotations"][1].update(bbox="1,2"), "annotation 2 has the box"),
        (lambda told: told["annotations"][0].update(category_id=1), "annotation 1 has the category 1"),
        (lambda told: told["annotations"][0].update(image_id=1), "is of the image 1"),
        (lambda told: told["images"][0].update(file_name="gone.png"), "gone.png"),
        (lambda told: told["images"][0].update(width=128, height=96), "was annotated at 128 by 96"),
        (lambda told: told.pop("images"), "not in COCO's format"),
    ],
)
def test_wrong_annotations_are_refused(command, change, fault):
    told = json.loads((path := write_scenes("data", 2)).read_text())
    change(told)
    path.write_bytes(json.dumps(told).encode("utf-16"))
    assert fault in command("train", "detector", path, "-o", "m", status=1)


@pytest.mark.parametrize("name", ["resnet18", "resnet26d"])
def test_fused_resnets_compute_what_timms_do(name):
    network, pixels = timm.create_model(name, zero_init_last=False), torch.randn(2, 3, 40, 56)
    with torch.no_grad():
        network(pixels)  # so that the norms have statistics
        wanted = network.eval()(pixels)
        fuse_resnets(network, Runtime(Compute(device="cpu", precision="float32")))
        torch.testing.assert_close(network(pixels), wanted, rtol=1e-3, atol=1e-3)


@pytest.mark.large
def test_detr_finds_what_transformers_finds(command):
    save_turned(photo("astronaut.png").crop((0, 0, 512, 400)), "a.jpg")
    [found] = command("detect", "a.jpg", "--json", "-o", "a.json")
    theirs = transformers.pipeline("object-detection", "facebook/detr-resnet-50")("a.jpg", threshold=0.7)
    best = max(theirs, key=lambda own: own["score"])
    (left, top, right, bottom), ours = best["box"].values(), found["objects"][0]
    assert (ours["label"], ours["category_id"]) == (best["label"], 1)
    assert ours["bbox"] == pytest.approx([left, top, right - left, bottom - top], abs=4)


@pytest.mark.parametrize("size", [(64, 48), (67, 131), (700, 333)])
def test_a_unet_takes_any_size(segmenter, size):
    picture, mask, _ = scene(np.random.default_rng(50), size)
    [found] = segmenter.predict(picture)
    assert found.mask.shape == size[::-1]
    assert (found.mask == np.asarray(mask)).mean() > 0.95
    assert segmenter.predict(np.zeros((1, 5, 3), np.uint8))[0].mask.shape == (1, 5)


def test_segment_writes_masks_that_evaluate_agrees_with(command, segmenter):
    segmenter.save("m")
    truth = write_scenes("test", 4, seed=1)
    Path("test/images/broken.png").write_text("no picture")
    assert "1 input:\n  test/images/broken.png" in command(
        "segment", "test/images", "--model", "m", "-o", "out"
    )
    found, right = (
        np.array([Image.open(form.format(own)) for own in range(4)]) == 1
        for form in ("out/s{}.png.mask.png", "test/masks/s{}.png")
    )
    [scores] = command("evaluate", "m", "test", "--json")
    assert scores["iou"]["disc"] == pytest.approx((found & right).sum() / (found | right).sum())
    assert min(scores["iou"].values()) > 0.75
    assert command("evaluate", "m", truth, "--json")[0]["mean_iou"] == pytest.approx(
        scores["mean_iou"], abs=0.06
    )
    assert len(json.loads(Path("out/results.json").read_text())) == 4


def test_no_output_replaces_an_input_or_a_strangers_file(command, segmenter):
    segmenter.save("m")
    write_scenes("data", 1)
    write_files(Path(), {"notes.json": "mine"})
    for output in ("data/images/s0.png", "data/images/s0.json"):
        assert "one of the inputs" in command("predict", "m", "data/images/s0.png", "-o", output, status=1)
    assert "would also replace" in command("predict", "m", "data/images/s0.png", "-o", "notes.png", status=1)
    Path("data/masks/s0.png").rename("mine.mask.png")
    assert "would also replace" in command("predict", "m", "data/images/s0.png", "-o", "mine.png", status=1)
    assert "does not hold the pictures" in command("predict", "m", "data/images", "-o", "data", status=2)
    for _ in range(2):
        assert len(command("predict", "m", "data/images", "-o", "data/images/out", "--json")) == 1


def coloured(mask):
    mask = mask.copy()
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    return mask


@pytest.mark.parametrize(
    ("name", "save", "classes"),
    [
        ("Masks/a.PNG", coloured, 3),
        ("labels/a.png", lambda mask: coloured(mask).convert("RGB"), 3),
        ("images/a_mask.tif", lambda mask: Image.fromarray(np.asarray(mask).astype(np.uint16) * 300), 3),
        ("masks/a.jpg", lambda mask: mask.point(lambda level: 255 * (level > 0)).convert("RGB"), 2),
        (
            "masks/a.png",
            lambda mask: Image.merge(
                "LA", [mask.point(lambda _: 0), mask.point(lambda level: 255 * (level > 0))]
            ),
            2,
        ),
    ],
)
def test_masks_as_people_save_them(name, save, classes):
    for path, picture in (("images/a.jpg", PICTURE), (name, save(MASK))):
        Path("data", path).parent.mkdir(parents=True, exist_ok=True)
        picture.save(Path("data", path))
    mask = masked_from(Path("data"), None, "train").read(0)[1]
    assert len(np.unique(mask)) == classes
    assert ((mask != mask[0, -1]) == (np.asarray(MASK) > 0)).all()


def test_a_pretrained_backbone_learns_chosen_categories(command):
    options = "--backbone", "resnet18", "--classes", "Disc", "--epochs", 1
    [facts] = command("train", "segmenter", write_scenes("data", 20), "-o", "m", *options, "--json")
    assert facts["iou"].keys() == {"background", "Disc"}
    with pytest.raises(PolyvecError, match="its mask has 48 by 64"):
        Segmenter().fit([PICTURE], [np.asarray(MASK).T])


@pytest.mark.parametrize(
    ("masks", "values", "last"),
    [
        ([[0, 15, 255], [0, 15]], [0, 15], [0, 1]),
        ([[0, 1], [0, 255]], [0, 1], [0, 1]),
        ([[0, 128, 255]], [0, 128, 255], [0, 1, 2]),
        ([[COLOUR, COLOUR + 0xFF0000], [0]], [COLOUR, COLOUR + 0xFF0000], [0]),
    ],
)
def test_which_values_are_classes(masks, values, last):
    legend = Legend.of(masks := list(map(np.array, masks)), [], [])
    assert (legend.values, legend.numbered(masks[-1], False).tolist()) == (values, last)


def test_a_grey_entry_of_a_palette_keeps_its_number():
    mask = Image.fromarray(np.uint8([[0, 2]]))
    mask.putpalette([0, 0, 0, 128, 0, 0, 128, 128, 128])
    assert values_of(mask, {}).tolist() == [[0, 2]]


def test_split_folders_validate_and_are_never_overwritten(command):
    write_scenes("data/train", 3), write_scenes("data/valid", 2, kinds=["disc"])
    options = "--backbone", "none", "--classes", "bg,disc,square", "--epochs", 1, "--json"
    assert command("train", "segmenter", "data", "-o", "m", *options)[0]["pictures"] == 2
    assert "was trained on" in command(
        "predict", "m", "data/valid/images/s0.png", "-o", "data/train/masks/s0.png", status=1
    )
    truth = masked_from(Path("data/valid/instances.json"), None, "test", ["disc", "square"])
    assert np.unique(truth.read(0)[1]).tolist() == [0, 1]
    with pytest.raises(PolyvecError, match="has no foreground, only disc"):
        masked_from(Path("data/valid/instances.json"), None, "test", ["foreground"])
