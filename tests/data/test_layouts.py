"""Each layout, written here as its makers write it, yields the right photos, masks and captions."""

import io
import json
import random
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from programs import metrics, pixels, run, train, training_arguments

WIDTH, HEIGHT = 96, 64


def save(file, values=None, size=(WIDTH, HEIGHT)):
    file.parent.mkdir(parents=True, exist_ok=True)
    (Image.new("RGB", size, "teal") if values is None else Image.fromarray(values)).save(file)


def blob(seed, shape=(HEIGHT, WIDTH)):
    """A mask with no symmetry, so that a transposed one differs."""
    coarse = np.random.default_rng(seed).random((8, 8)) < 0.3
    return np.kron(coarse, np.ones((shape[0] // 8, shape[1] // 8), bool))


def spans(flat):
    edges = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    return [int(number) for start, end in edges for number in (start + 1, end - start)]


def records(tmp_path, status=0, **settings):
    (tmp_path / "data.yaml").write_text(json.dumps({"data": settings}, default=str))
    said = run("mcr_records", tmp_path / "data.yaml", tmp_path / "drawn", status=status)
    return said if status else [json.loads(line) for line in said.splitlines() if line.startswith("{")]


def same_masks(record, *expected):
    drawn = [pixels(file) > 0 for file in record["masks"]]
    return len(drawn) == len(expected) and all(map(np.array_equal, drawn, expected))


def trains(tmp_path, *settings):
    said = train(tmp_path, tmp_path / "run", "train.steps=2", *settings)
    return said if metrics(tmp_path / "run")[-1]["grad_norm"] > 0 else None


def test_the_folder_above_images_masks_and_targets(tmp_path):
    for file in ("images/a/x.JPG", "targets/a/x.png", "images/a/._x.jpg", "images/.cache/y.jpg"):
        save(tmp_path / "set" / file)
    save(tmp_path / "set/masks/a/X_mask.png", blob(0))
    (tmp_path / "set/images/a/x.txt").write_bytes("\ufeffa café\r\n".encode())
    (record,) = records(tmp_path, images=tmp_path / "set")
    assert same_masks(record, blob(0))
    assert (record["target"], record["caption"]) == (str(tmp_path / "set/targets/a/x.png"), "a café")


def test_lamas_masks_beside_their_photos(tmp_path):
    save(tmp_path / "set/x.png")
    save(tmp_path / "set/unmasked.png")
    for index in range(3):
        save(tmp_path / f"set/x_mask{index:03}.png", ~blob(index))
    unmasked, record = records(tmp_path, images=tmp_path / "set", masks=tmp_path / "set", invert_masks=True)
    assert same_masks(record, *map(blob, range(3)))
    assert "unmasked.png: has no mask" in unmasked["error"]


def test_masks_beside_photos_are_found_and_a_photo_named_like_one_stays(tmp_path):
    save(tmp_path / "set/face_mask0.jpg")
    save(tmp_path / "set/x.png")
    save(tmp_path / "set/x_mask.png", blob(0))
    face, x = records(tmp_path, images=tmp_path / "set")
    assert same_masks(face)
    assert same_masks(x, blob(0))
    assert [record["masks"] for record in records(tmp_path, images=tmp_path / "set", layout="folders")] == [[], []]


def test_subfolders_in_other_spellings_are_paired_or_asked_about(tmp_path):
    save(tmp_path / "set/Imgs/x.jpg")
    save(tmp_path / "set/MASK/x.png", blob(0))
    assert same_masks(*records(tmp_path, images=tmp_path / "set"), blob(0))
    save(tmp_path / "set/gt/x.jpg")
    assert "gt: it is not clear what this holds" in records(tmp_path, images=tmp_path / "set", status=2)


def test_masks_under_any_other_name_are_not_taken_for_photos(scenes, tmp_path):
    shutil.copytree(scenes / "images", tmp_path / "images/JPEGImages")
    shutil.copytree(scenes / "masks", tmp_path / "images/Annotations")
    assert "6 of 12 photos tried look like masks" in train(tmp_path, tmp_path / "run", status=2)
    assert "12 photos" in trains(tmp_path, "data.layout=folders")


def test_a_png_whose_exif_follows_its_pixels_trains_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    file = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT), "teal").save(file, "PNG", exif=exif, compress_level=0)  # longer than a header
    png = file.getvalue()
    first, last = png.index(b"eXIf") - 4, png.index(b"IDAT") - 4
    for part in ("images", "targets"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "x.png").write_bytes(png[:first] + png[last:-12] + png[first:last] + png[-12:])
    save(tmp_path / "masks/x.png", blob(0).T)
    assert trains(tmp_path, f"data.images={tmp_path}")


def test_masks_that_are_all_empty_are_an_error(scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    for file in (folder / "masks").iterdir():
        save(file, np.zeros((64, 64), bool))
    for check in ([], ["--check"]):
        assert "get no hole" in train(scenes, tmp_path / "run", f"data.images={folder}", *check, status=1)


def test_masks_in_a_subfolder_and_a_leftover_archive_are_no_photos(tmp_path):
    save(tmp_path / "set/x.jpg")
    save(tmp_path / "set/holes/x.png", blob(0))
    write_shard(tmp_path / "set/download.tar", {"x.jpg": b""})
    assert len(records(tmp_path, images=tmp_path / "set")) == 2
    (record,) = records(tmp_path, images=tmp_path / "set", masks=tmp_path / "set/holes")
    assert same_masks(record, blob(0))


def test_rord(tmp_path):
    for scene in ("I-1", "O-2"):
        save(tmp_path / f"set/img/{scene}/{scene}_G0001.jpg")
        for frame in range(2):
            save(tmp_path / f"set/img/{scene}/{scene}_F{frame}.jpg")
            save(tmp_path / f"set/mask/{scene}/{scene}_F{frame}_M.png", ~blob(frame))
    save(tmp_path / "set/img/Z/Z_F0.jpg")
    *found, without_clean = records(tmp_path, images=tmp_path / "set")
    assert [Path(record["target"]).name for record in found] == ["I-1_G0001.jpg"] * 2 + ["O-2_G0001.jpg"] * 2
    assert all(same_masks(record, blob(index % 2)) for index, record in enumerate(found))
    assert "Z_F0.jpg: its scene has 0 pictures named *G0001" in without_clean["error"]
    assert "layout rord" in trains(tmp_path, f"data.images={tmp_path}/set")


@pytest.fixture
def hugging_face(tmp_path):
    """Gives a function that writes the lines of train/metadata.jsonl."""
    save(tmp_path / "set/train/a/x.jpg")
    save(tmp_path / "set/train/clean.png")
    save(tmp_path / "set/train/m.png", blob(0))
    save(tmp_path / "set/outside.jpg")

    def write(*rows, start="", end="\n"):
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        (tmp_path / "set/train/metadata.jsonl").write_bytes((start + end.join(lines)).encode())
        return tmp_path / "set"

    return write


@pytest.mark.parametrize(
    ("start", "end", "name"), [("", "\n", "a/x.jpg"), ("\ufeff", "\r\n\r\n", "..\\train\\a\\x.jpg")]
)
def test_metadata_jsonl(tmp_path, hugging_face, start, end, name):
    whole = {"file_name": name, "mask_file_name": "m.png", "target_file_name": "clean.png", "text": "é"}
    bare = {"file_name": name, "mask_file_name": None, "text": None}
    first, second = records(tmp_path, images=hugging_face(whole, bare, start=start, end=end))
    assert first["image"] == second["image"] == str(tmp_path / "set/train/a/x.jpg")
    assert same_masks(first, blob(0))
    assert (Path(first["target"]).name, first["caption"]) == ("clean.png", "é")
    assert (second["masks"], second["target"], second["caption"]) == ([], "", "")
    assert "layout metadata" in trains(tmp_path, f"data.images={tmp_path}/set")


def test_bad_lines_of_metadata_are_named(tmp_path, hugging_face):
    rows = [{"file_name": "a/../../outside.jpg"}, '{"file_name": "a/x', {"text": "x"}, {"file_name": "gone.jpg"}]
    errors = [record["error"] for record in records(tmp_path, images=hugging_face(*rows))]
    for error, parts in zip(
        errors, [(":1:", "not a path inside"), (":2:",), (":3:", "file_name"), ("gone.jpg",)], strict=True
    ):
        assert all(part in error for part in parts), error


def test_an_unknown_file_column_must_be_explained(tmp_path, hugging_face):
    folder = hugging_face({"image_file_name": "a/x.jpg", "mask_file_name": "m.png", "gt_file_name": "clean.png"})
    assert '"gt_file_name"' in records(tmp_path, images=folder, status=2)
    assert records(tmp_path, images=folder, target_column="gt_file_name")[0]["target"].endswith("clean.png")
    hugging_face({"file_name": "a/x.jpg", "gt": "clean.png", "mask_file_name": "m.png"})
    assert '"gt"' in records(tmp_path, images=folder, status=2)
    assert records(tmp_path, images=folder, target_column="")[0]["target"] == ""


def random_segmentation(chance, kind):
    if kind == "polygons":
        digits = chance.choice([0, 1, 2])
        sides = [WIDTH, HEIGHT] * chance.randint(3, 9)
        return [[round(chance.uniform(-9, side + 9), digits) for side in sides] for _ in range(chance.randint(1, 3))]
    mask = blob(chance.getrandbits(32))
    if kind == "string":
        encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
        return encoded | {"counts": encoded["counts"].decode()}
    edges = np.flatnonzero(np.diff(mask.flatten("F"), prepend=False))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff([0, *edges, mask.size]).tolist()}


def write_coco(tmp_path, segmentations, indent=None):
    """Image i has the segmentations in the i-th list."""
    images = [
        {"file_name": f"{i}.jpg", "height": HEIGHT, "width": WIDTH, "id": 70 - i} for i in range(len(segmentations))
    ]
    entries = [(value, image["id"]) for image, values in zip(images, segmentations, strict=True) for value in values]
    random.Random(0).shuffle(entries)
    annotations = [{"segmentation": value, "id": i, "image_id": owner} for i, (value, owner) in enumerate(entries)]
    for image in images:
        save(tmp_path / "images" / image["file_name"])
    file = tmp_path / "instances_train.json"
    file.write_text(json.dumps({"info": {}, "annotations": annotations, "images": images}, indent=indent))
    captions = [{"image_id": image["id"], "caption": f'"{image["file_name"]}"'} for image in images]
    (tmp_path / "captions_train.json").write_text(json.dumps({"images": images, "annotations": captions}))
    return {"images": tmp_path / "images", "annotations": file}


@pytest.mark.parametrize(("kind", "indent"), [("polygons", None), ("string", 2), ("numbers", None)])
def test_coco_masks_are_pycocotools(tmp_path, kind, indent):
    chance = random.Random(0)
    settings = write_coco(tmp_path, [[random_segmentation(chance, kind) for _ in range(i)] for i in range(24)], indent)
    oracle = COCO(settings["annotations"])
    for image, record in zip(oracle.dataset["images"], records(tmp_path, **settings, captions=True), strict=True):
        assert same_masks(record, *(oracle.annToMask(entry) > 0 for entry in oracle.imgToAnns[image["id"]]))
        assert record["caption"] == f'"{image["file_name"]}"'
    assert "layout coco" in trains(tmp_path, f"data.annotations={settings['annotations']}")


@pytest.mark.parametrize(("orientation", "frame"), [(6, "stored"), (8, "stored"), (6, "upright"), (3, "stored")])
def test_coco_masks_turn_with_their_photos(tmp_path, orientation, frame):
    settings = write_coco(tmp_path, [[random_segmentation(random.Random(0), "string")]])
    oracle = COCO(settings["annotations"])
    drawn = Image.fromarray(oracle.annToMask(oracle.anns[0]) * 255)
    drawn.getexif()[274] = orientation
    size = drawn.size if frame == "stored" else drawn.size[::-1]
    Image.new("RGB", size).save(tmp_path / "images/0.jpg", exif=drawn.getexif())
    settings["annotations"].rename(tmp_path / "images/_annotations.coco.json")  # as Roboflow names it
    (record,) = records(tmp_path, images=tmp_path / "images")
    if orientation == 3:
        assert "EXIF orientation 3" in record["error"]
    else:
        assert same_masks(record, np.asarray(ImageOps.exif_transpose(drawn) if frame == "stored" else drawn) > 0)


def test_bad_coco_annotations_are_named(tmp_path):
    size = [HEIGHT, WIDTH]
    bad = [{"size": size, "counts": [5, 10**9]}, {"size": size, "counts": [5]}, {"size": size, "counts": "~~"}]
    bad += [{"size": size[::-1], "counts": [WIDTH * HEIGHT]}, [[0, 0, 1e12, 0, 5, 5]], [["x"] * 6]]
    bad += [{"size": size, "counts": [0.5, WIDTH * HEIGHT]}, {"size": size, "counts": [1e83]}]
    settings = write_coco(tmp_path, [*([value] for value in bad), [[], None]])
    *found, boxes_only = records(tmp_path, **settings)
    assert all(f"instances_train.json: {index}.jpg: " in record["error"] for index, record in enumerate(found))
    assert boxes_only["masks"] == []
    settings["annotations"].write_text(settings["annotations"].read_text().replace('"image_id": ', '"image_id": 1'))
    assert "no annotation's image_id" in records(tmp_path, **settings, status=2)
    settings["annotations"].write_text(settings["annotations"].read_text()[:-30])
    assert "instances_train.json: is not in COCO's format" in records(tmp_path, **settings, status=2)


@pytest.mark.parametrize(("width", "cause"), [(1e83, "the limit is"), (-1e83, "given as -")])
def test_an_absurd_size_in_coco_fails_its_sample_alone(tmp_path, width, cause):
    settings = write_coco(tmp_path, [[random_segmentation(random.Random(0), "string")]] * 2)
    whole = json.loads(settings["annotations"].read_text())
    whole["images"][0]["width"], whole["images"][1]["width"] = width, float(WIDTH)
    settings["annotations"].write_text(json.dumps(whole))
    absurd, sound = records(tmp_path, **settings)
    assert "instances_train.json: 0.jpg: its size is" in absurd["error"]
    assert cause in absurd["error"]
    assert len(sound["masks"]) == 1


def test_brushbench(tmp_path):
    mapping = {}
    for index in range(2):
        save(tmp_path / f"set/images/{index}.jpg", size=(512, 512))
        mask = spans(blob(index, (512, 512)).flatten())
        mapping[f"00{index}"] = {"image": f"images/{index}.jpg", "caption": f"n{index}", "inpainting_mask": mask}
    mapping["009"] = mapping["000"] | {"inpainting_mask": [512 * 512, 2]}
    (tmp_path / "set/mapping_file.json").write_text(json.dumps(mapping))
    *found, overlong = records(tmp_path, images=tmp_path / "set")
    assert [record["caption"] for record in found] == ["n0", "n1"]
    assert all(same_masks(record, blob(index, (512, 512))) for index, record in enumerate(found))
    assert 'entry "009"' in overlong["error"]
    assert "layout brushbench" in trains(tmp_path, f"data.images={tmp_path}/set")


def write_shard(file, members, kind=tarfile.PAX_FORMAT):
    file.parent.mkdir(exist_ok=True)
    with tarfile.open(file, "w", format=kind) as shard:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(content), 1.5
            shard.addfile(header, io.BytesIO(content))


def brushdata(key, masks):
    jpeg = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT), "teal").save(jpeg, "JPEG")
    segmentation = json.dumps({"mask": [spans(mask.flatten("F")) for mask in masks]})
    texts = {"caption": f"of {key[-1]}", "height": str(HEIGHT), "segmentation": segmentation, "width": str(WIDTH)}
    return {f"{key}.image": jpeg.getvalue()} | {f"{key}.{part}": text.encode() for part, text in texts.items()}


@pytest.mark.parametrize("kind", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_brushdata(tmp_path, kind):
    long_key = "é/" + "x" * 120 + "b"
    write_shard(tmp_path / "set/0.tar", brushdata("a", [blob(0), blob(1)]) | brushdata(long_key, []), kind)
    write_shard(
        tmp_path / "set/1.tar", {"._c.image": b"litter"} | brushdata("c", [blob(2)]) | {"d.caption": b"x"}, kind
    )
    a, b, c, d = records(tmp_path, images=tmp_path / "set")
    assert [record["caption"] for record in (a, b, c)] == ["of a", "of b", "of c"]
    assert same_masks(a, blob(0), blob(1))
    assert same_masks(b)
    assert same_masks(c, blob(2))
    assert "1.tar:d: has no .image" in d["error"]
    assert "layout brushdata" in trains(tmp_path, f"data.images={tmp_path}/set")


def test_a_shard_whose_files_are_out_of_order_is_refused(tmp_path):
    members = brushdata("a", []) | brushdata("b", [])
    write_shard(tmp_path / "0.tar", dict(sorted(members.items(), key=lambda member: member[0][1:])))
    assert "--sort=name" in records(tmp_path, images=tmp_path / "0.tar", status=2)


@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_a_corrupt_shard_is_named_once_and_what_is_whole_is_used(tmp_path, damage):
    for shard in range(2):
        write_shard(tmp_path / f"set/{shard}.tar", brushdata("a", []) | brushdata("b", []) | brushdata("c", []))
    whole = (tmp_path / "set/1.tar").read_bytes()
    spot = whole.index(b"c.height")
    (tmp_path / "set/1.tar").write_bytes(whole[: spot + 9] + (b"?" * 99 + whole[spot + 108 :]) * (damage != "cut"))
    assert [record["caption"][-1] for record in records(tmp_path, images=tmp_path / "set")] == list("abcab")
    assert trains(tmp_path, f"data.images={tmp_path}/set").count("1.tar") == 1


def test_check_reports_and_trains_nothing(scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    (folder / "masks/00001.png").write_bytes(b"not a picture")
    for part in ("images", "masks", "targets"):
        for name, size in (("wide", (128, 64)), ("strip", (900, 9))):
            Image.open(folder / part / "00000.png").resize(size, Image.Resampling.NEAREST).save(
                folder / part / f"{name}.png"
            )
    arguments = training_arguments(scenes, tmp_path / "run", f"data.images={folder}", "base=not/downloaded")
    said = run("mcr_train", *arguments, "--check")
    for part in ("8 photos: 6 usable, 2 bad", "6 with masks, 6 with targets", "bucket 64x32: 1", "bucket 64x64: 5"):
        assert part in said
    assert f"bad: {folder}/masks/00001.png" in said
    assert "strip.png: 900x9 is too narrow" in said
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["data-check.png"]
    photo, _, *masks = pixels(tmp_path / "run/data-check.png")[:, 80:].reshape(5, 260, -1, 3)
    original, dilated, reshaped = ((row != photo).any(-1) for row in masks)
    for perturbed in (dilated, reshaped):
        assert perturbed.sum() > (perturbed & original).sum() == original.sum() > 0


def test_a_large_set_that_is_mostly_unusable_fails_before_the_first_step(scenes, tmp_path):
    (tmp_path / "images").mkdir()
    whole = (scenes / "images/00000.png").read_bytes()
    for index in range(2000):
        (tmp_path / f"images/{index}.png").write_bytes(whole[:200] if index % 3 else whole)
    assert "more than half" in train(tmp_path, tmp_path / "run", status=1)
    assert not (tmp_path / "run").exists()
    assert "more than half" in train(tmp_path, tmp_path / "run", "--check", status=1)


@pytest.mark.parametrize("key", ["data.captions", "data.own_masks"])
def test_asking_for_what_the_data_lacks_is_refused(scenes, tmp_path, key):
    assert f"{key} needs" in train(scenes, tmp_path, f"{key}=true", status=2)
