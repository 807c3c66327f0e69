"""Captions, answers, boxes, masks, styles and GANs. Models are trained once, and kept in the work folder.

Name parts to run only those. Pictures to look at go to the work folder too.
"""

import io
import json
import sys
import time
from contextlib import redirect_stdout

import numpy as np
from common import WORK, coco, fashion_mnist, line, race, run_program, trained
from PIL import Image

import polyvec
from polyvec.core.catalogue import DETECTOR, VISION_LANGUAGE
from polyvec.tasks.describe.described import caption_scorer
from polyvec.tasks.describe.vision_language import CAPTION, CAPTION_TOKENS
from polyvec.tasks.locate.found import run_lengths

FOLDER, CAPTIONS = coco()
PHOTOS = [FOLDER / name for name in CAPTIONS]
TOLD = json.loads((FOLDER.parent / "instances.json").read_text())
FOLDS = np.arange(len(PHOTOS)) % 4


def part_of(name, is_kept):
    """An annotation file for some of COCO's photos."""
    images = [own | {"file_name": own["file_name"].rpartition("/")[2]} for own in TOLD["images"]]
    ids = {own["id"] for own in images if is_kept(own)}
    told = {
        "info": {},
        "categories": TOLD["categories"],
        "images": [own for own in images if own["id"] in ids],
        "annotations": [own for own in TOLD["annotations"] if own["image_id"] in ids],
    }
    (path := FOLDER.parent / f"part-{name}.json").write_text(json.dumps(told))
    return path


def captions():
    import torch
    from transformers import pipeline

    model, judge = polyvec.VisionLanguage(), polyvec.load("siglip2")
    model.predict(PHOTOS[:2])
    start, texts = time.perf_counter(), [own.text for own in model.predict(PHOTOS)]
    seconds, vectors = (time.perf_counter() - start) / len(PHOTOS), judge.encode(PHOTOS)

    def found_first(texts):
        return float(((judge.encode(texts) @ vectors.T).argmax(1) == np.arange(len(texts))).mean())

    line(
        "polyvec",
        f"{seconds:.2f} s a photo",
        found_first(texts),
        f"BLEU {caption_scorer([*CAPTIONS.values()])(texts):.1f}",
    )
    for name, dtype, count in (
        ("default", "auto", 2),
        ("bfloat16, in batches, with no tiles", torch.bfloat16, 24),
    ):
        theirs = pipeline("image-text-to-text", VISION_LANGUAGE, dtype=dtype)
        if name != "default":
            theirs.processor.image_processor.do_image_splitting, theirs.processor.tokenizer.padding_side = (
                False,
                "left",
            )
        chats = [
            [
                {
                    "role": "user",
                    "content": [
                        {"type": "image", "image": Image.open(own)},
                        {"type": "text", "text": CAPTION.format("image")},
                    ],
                }
            ]
            for own in PHOTOS[:count]
        ]
        start = time.perf_counter()
        found = theirs(
            text=chats,
            max_new_tokens=CAPTION_TOKENS,
            return_full_text=False,
            batch_size=1 if name == "default" else 8,
        )
        own = (time.perf_counter() - start) / count
        written = [one[0]["generated_text"] for one in found]
        line(
            f"transformers, {name}",
            f"{own:.2f} s a photo",
            f"{own / seconds:.1f}x",
            f"on {count}",
            found_first(written),
            found_first(texts[:count]),
        )


def questions():
    """Up to three of a photo's kinds, and as many that it lacks, drawn as often as they are present."""
    names = {own["id"]: own["name"] for own in TOLD["categories"]}
    files = {own["id"]: own["file_name"].rpartition("/")[2] for own in TOLD["images"]}
    present, random = {name: set() for name in CAPTIONS}, np.random.default_rng(0)
    for own in TOLD["annotations"]:
        present[files[own["image_id"]]].add(names[own["category_id"]])
    pool, rows = [kind for own in present.values() for kind in sorted(own)], []
    for fold, (name, kinds) in zip(FOLDS, present.items(), strict=True):
        there = random.permutation(sorted(kinds))[:3].tolist()
        absent = list(dict.fromkeys(own for own in random.permutation(pool).tolist() if own not in kinds))
        for answer, own in (("yes", there), ("no", absent[: len(there)])):
            rows += [
                (f"Is there {'an' if kind[0] in 'aeiou' else 'a'} {kind}?", FOLDER / name, answer, fold)
                for kind in own
            ]
    return rows


def answers():
    asked, photos, right, _ = zip(*(row for row in questions() if row[3] == 0), strict=True)
    found = polyvec.VisionLanguage().ask(photos, asked, choices=["yes", "no"])
    line("ask", len(right), np.mean([own.text == answer for own, answer in zip(found, right, strict=True)]))


def trained_answers():
    rows = questions()
    for name, inputs in (("question and picture", slice(2)), ("question alone", slice(1))):
        right = 0
        for fold in range(4):
            taught, unseen = ([row for row in rows if (row[3] == fold) == side] for side in (False, True))
            model = polyvec.Classifier().fit(
                [row[inputs] for row in taught],
                [row[2] for row in taught],
                groups=[row[1] for row in taught] if "picture" in name else None,
            )
            right += sum(model.predict([row[inputs] for row in unseen]) == [row[2] for row in unseen])
        line(name, len(rows), right / len(rows))


def captioner():
    """In four folds. The single caption is chosen on the training photos, and also on the unseen ones."""
    texts, singles, references = {}, {}, list(CAPTIONS.values())
    for fold in range(4):
        taught, unseen = (np.flatnonzero((fold == FOLDS) == side) for side in (False, True))
        start, model = (
            time.perf_counter(),
            polyvec.Captioner().fit([PHOTOS[at] for at in taught], [references[at] for at in taught]),
        )
        seconds, found = time.perf_counter() - start, model.predict([PHOTOS[at] for at in unseen])
        texts |= {at: own.text for at, own in zip(unseen, found, strict=True)}
        singles |= dict.fromkeys(unseen, model.single_)
        found[0].draw().save(WORK / f"looked-{fold}.png")
    score = caption_scorer(references)
    best = max(score([text] * (len(PHOTOS) - 1) + [""]) for own in references for text in own)
    line(
        "captioner",
        *(score([own[at] for at in range(len(PHOTOS))]) for own in (texts, singles)),
        best,
        f"{seconds:.0f} s",
    )


def detr():
    import torch
    import transformers
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = part_of("val2017", lambda own: own["coco_split"] == "val2017")
    images = json.loads(truth.read_text())["images"]
    paths, processor = (
        [FOLDER / own["file_name"] for own in images],
        transformers.AutoImageProcessor.from_pretrained(DETECTOR),
    )
    network, ours = transformers.AutoModelForObjectDetection.from_pretrained(DETECTOR), polyvec.load(DETECTOR)

    @torch.inference_mode()
    def theirs(dtype):
        found = []
        for path, told in zip(paths, images, strict=True):
            picture = Image.open(path).convert("RGB")
            with torch.autocast("cpu", dtype, dtype != torch.float32):
                output = network(**processor(images=picture, return_tensors="pt"))
            output.pred_boxes = output.pred_boxes.float()
            [seen] = processor.post_process_object_detection(output, 0, [picture.size[::-1]])
            for score, label, (left, top, right, bottom) in zip(
                *(seen[name].tolist() for name in ("scores", "labels", "boxes")), strict=True
            ):
                found.append(
                    {
                        "image_id": told["id"],
                        "category_id": label,
                        "score": score,
                        "bbox": [left, top, right - left, bottom - top],
                    }
                )
        return found

    def polyvecs():
        return [
            one
            for own, told in zip(ours.predict(paths, threshold=0), images, strict=True)
            for one in own.to_coco(told["id"])
        ]

    ours.predict(paths[:2])
    seconds, found = race(
        {
            "polyvec": polyvecs,
            "transformers": lambda: theirs(torch.float32),
            "in bfloat16": lambda: theirs(torch.bfloat16),
        },
        1,
    )
    for name, results in found.items():
        with redirect_stdout(io.StringIO()):
            judge = COCOeval(right := COCO(truth), right.loadRes(results), "bbox")
            for step in (judge.evaluate, judge.accumulate, judge.summarize):
                step()
        line(
            name,
            f"mAP {judge.stats[0]:.4f}",
            f"{seconds[name] / len(paths):.2f} s a photo",
            f"{seconds[name] / seconds['polyvec']:.1f}x",
        )


def commands():
    content = f"[dict(type='image', url=sys.argv[1]), dict(type='text', text={CAPTION.format('image')!r})]"
    chat = f"[dict(role='user', content={content})]"
    scripts = {
        "detect": f"pipeline('object-detection', '{DETECTOR}')(sys.argv[1])",
        "caption": f"pipeline('image-text-to-text', '{VISION_LANGUAGE}')(text={chat}, max_new_tokens=64)",
    }
    for name, script in scripts.items():
        runners = {
            "polyvec": lambda name=name: run_program("-m", "polyvec", name, PHOTOS[0]),
            "transformers": lambda script=script: run_program(
                "-c", f"import sys; from transformers import pipeline; {script}", PHOTOS[0]
            ),
        }
        seconds, peaks = race(runners, 1)
        line(f"{name}, one photo", *(f"{who} {own:.1f} s, {peaks[who]} MB" for who, own in seconds.items()))


def unet():
    unseen = {path.name for path, fold in zip(PHOTOS, FOLDS, strict=True) if fold == 0}
    taught, test = (
        part_of(name, lambda own, name=name: (own["file_name"] in unseen) == (name == "unseen"))
        for name in ("taught", "unseen")
    )
    line("U-Net", json.dumps(trained("people", "segmenter", taught, "--classes", "person").evaluate(test)))


def composed(name, part, count):
    """Scenes of 128 pixels with two to five tinted Fashion-MNIST items of 28 to 56, which may overlap."""
    if (path := WORK / name / "instances.json").exists():
        return path
    (pictures, labels), random = fashion_mnist(part), np.random.default_rng(count)
    names = ["T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]
    told = {
        "images": [],
        "annotations": [],
        "categories": [{"id": id, "name": own} for id, own in enumerate(names, 1)],
    }
    path.parent.mkdir()
    for number in range(count):
        scene = np.array(
            Image.fromarray(random.integers(0, 70, (4, 4, 3), np.uint8)).resize(
                (128, 128), Image.Resampling.BICUBIC
            )
        )
        shown = []
        for item in random.integers(len(pictures), size=random.integers(2, 6)):
            side = int(random.integers(28, 57))
            grey, (top, left) = np.zeros((128, 128)), random.integers(129 - side, size=2)
            grey[top : top + side, left : left + side] = Image.fromarray(pictures[item]).resize(
                (side, side), Image.Resampling.BILINEAR
            )
            mask = grey > 25
            if all((own & mask).sum() < 0.2 * own.sum() for own, _ in shown):
                scene[mask] = (60 + 0.76 * grey[mask, None]) * random.uniform(0.6, 1, 3)
                shown = [*((own & ~mask, label) for own, label in shown), (mask, int(labels[item]) + 1)]
        Image.fromarray(scene).save(path.parent / f"{number}.png")
        told["images"].append({"id": number, "file_name": f"{number}.png", "width": 128, "height": 128})
        for mask, label in shown:
            rows, columns = mask.nonzero()
            box = [int(own) for own in (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)]
            entry = {"image_id": number, "category_id": label, "bbox": box, "segmentation": run_lengths(mask)}
            told["annotations"].append(
                entry | {"id": len(told["annotations"]) + 1, "area": int(mask.sum()), "iscrowd": 0}
            )
    path.write_text(json.dumps(told))
    return path


def mask_rcnn():
    model = trained("fashion-detector", "detector", composed("scenes-taught", "train", 1500))
    line(
        "Mask R-CNN",
        json.dumps(model.summary()),
        json.dumps(model.evaluate(composed("scenes-unseen", "t10k", 300))),
    )


def gan():
    from polyvec.tasks.paint.gan import nearness

    (pictures, labels), (unseen, answers) = fashion_mnist("train"), fashion_mnist("t10k")
    if not (folder := WORK / "fashion-gan").exists():
        start = time.perf_counter()
        polyvec.Gan().fit(pictures, save_to=folder)
        line("trained the GAN", f"{(time.perf_counter() - start) / 60:.1f} minutes")
    made = np.array(polyvec.load(folder).generate(2000, seed=1))
    judge = polyvec.Classifier(network="cnn", epochs=3).fit(pictures[:20_000], labels[:20_000])
    line(
        "the judge's accuracy, and the classes' shares",
        judge.score(unseen, answers),
        *np.bincount(judge.predict(made), minlength=10) / len(made),
    )
    line(
        "distance to training pictures, of samples and of test pictures",
        *(nearness(own, pictures) for own in (made, unseen[:2000])),
    )


def style():
    from skimage import data

    stylizer, judge = polyvec.Stylizer(size=256), polyvec.load("siglip2")
    vectors, painting = judge.encode(PHOTOS), data.immunohistochemistry()
    Image.fromarray(painting).save(style := WORK / "style.png")
    for place in (10, 60, 110):
        made = stylizer.stylize(PHOTOS[place], painting)
        made.picture.save(WORK / f"stylized-{place}.png")
        rank = (vectors @ judge.encode([made.picture])[0]).argsort()[::-1].tolist().index(place) + 1
        line(
            PHOTOS[place].name,
            f"style loss down {made.style_loss[0] / made.style_loss[1]:.0f}x",
            f"its photo ranks {rank}",
        )
    arguments = "stylize", PHOTOS[5], "--style", style, "--size", 256, "-o", WORK / "stylized-command.png"
    line("the command", f"{race({'': lambda: run_program('-m', 'polyvec', *arguments)}, 1)[0]['']:.0f} s")


if __name__ == "__main__":
    for part in (captions, answers, trained_answers, captioner, detr, commands, unet, mask_rcnn, gan, style):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
