"""How mcr_eval pairs files, groups scores, prepares a test set and measures sensitivity."""

import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_dilation
from skimage.metrics import peak_signal_noise_ratio

from programs import evaluate, infer, pixels, run


@pytest.fixture
def copy(scenes, tmp_path):
    """Scenes to change, whose "results" still show the objects."""
    folder = shutil.copytree(scenes, tmp_path / "set")
    shutil.copytree(folder / "images", folder / "results")
    return folder


def options(folder):
    return [f"--{part}={folder / part}" for part in ("results", "targets", "masks")]


def names(scores, index=0):
    return [picture["name"] for picture in scores["results"][index]["pictures"]]


def save(file, picture):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(file)


def test_every_file_that_is_left_out_is_named(copy):
    (copy / "results/00000.png").rename(copy / "results/stray.png")
    (copy / "masks/00001.png").rename(copy / "masks/orphan.png")
    Image.new("RGB", (64, 32)).save(copy / "results/00002.png")
    (copy / "targets/00003.png").write_text("not a picture")
    scores = evaluate(*options(copy), f"--results={copy}/images", status=1)
    assert scores["count"] == 2
    assert names(scores, 0) == names(scores, 1) == ["00004.png", "00005.png"]
    expected = ["00000.png: has no result", "stray.png: has no partner", "00001.png: has no mask", "orphan.png: has no"]
    expected += ["results/00002.png: is 64x32", "targets/00003.png: "]
    assert len(scores["problems"]) == len(expected)
    for text in expected:
        assert text in scores["said"]
        assert any(text in problem for problem in scores["problems"])


def test_with_no_pair_there_is_no_score(copy):
    shutil.rmtree(copy / "results")
    (copy / "results").mkdir()
    scores = evaluate(*options(copy), f"--report={copy}/report.html", status=1)
    assert (scores["count"], scores["mean"]["psnr"], len(scores["problems"])) == (0, None, 6)


def test_files_pair_across_formats_subfolders_and_mask_names(copy):
    expected = evaluate(*options(copy))["mean"]
    for index in range(6):
        name, place = f"{index:05}.png", f"{index % 2}/{index}"
        save(copy / f"nested/{place}.png", pixels(copy / "targets" / name))
        save(copy / f"nested/{place}_mask001.png", pixels(copy / "masks" / name))
        save(copy / f"other/{place}.BMP", pixels(copy / "results" / name))
    scores = evaluate(f"--results={copy}/other", f"--targets={copy}/nested", f"--masks={copy}/nested")
    assert (scores["count"], scores["mean"]) == (6, pytest.approx(expected))


def test_one_result_does_not_serve_two_targets(copy):
    Image.open(copy / "targets/00000.png").save(copy / "targets/00000.bmp")
    assert "is the result of both" in evaluate(*options(copy)[:2], status=1)["said"]


def test_a_name_need_not_be_utf8_and_a_picture_must_fit_the_metric(tmp_path):
    Image.new("RGB", (11, 11)).save(tmp_path / os.fsdecode(b"\xff.png"))
    Image.new("RGB", (10, 40)).save(tmp_path / "narrow.png")
    scores = evaluate(f"--results={tmp_path}", f"--targets={tmp_path}", status=1)
    assert (names(scores), scores["mean"]) == (["\ufffd.png"], {"psnr": 100, "ssim": pytest.approx(1)})
    assert "narrow.png: is 10x40, and ssim needs 11 px" in scores["said"]


def test_scores_are_grouped_by_mask_ratio(tmp_path):
    target = np.zeros((20, 20, 3), np.uint8)
    for rows in (0, 3, 4, 7, 20):  # 0, 15, 20, 35 and 100%
        hole = np.arange(20)[:, None].repeat(20, 1) < rows
        for part, picture in (("targets", target), ("masks", hole), ("results", target + np.uint8(rows + 1))):
            save(tmp_path / part / f"{rows}.png", picture)
    scores = evaluate(*options(tmp_path), "--metrics=psnr")
    bands = scores["results"][0]["by_ratio"]
    assert [(band["low"], band["high"], band["count"]) for band in bands] == [(0, 20, 2), (20, 40, 2), (60, 100, 1)]
    # An empty hole has no score, and does not count towards the mean.
    expected = [np.mean(20 * np.log10(255 / np.array(errors))) for errors in ([4], [5, 8], [21])]
    assert [band["mean"]["psnr_hole"] for band in bands] == pytest.approx(expected)
    assert [f"{tmp_path}/results", "60-100%", "1", "21.69", "21.69"] in map(str.split, scores["said"].splitlines())
    bands = evaluate(*options(tmp_path), "--bands=50,10")["results"][0]["by_ratio"]
    assert [(band["low"], band["count"]) for band in bands] == [(0, 1), (10, 3), (50, 1)]


def test_inverted_masks_score_the_same_with_invert(copy):
    expected = evaluate(*options(copy))
    for file in (copy / "masks").iterdir():
        save(file, 255 - pixels(file))
    assert evaluate(*options(copy), "--invert") == expected


def test_telea_continues_the_surroundings_without_seeing_the_hole(copy):
    scores = evaluate(*options(copy), "--telea")
    objects, telea = (results["mean"] for results in scores["results"])
    assert objects["psnr_hole"] < 10 < 18 < telea["psnr_hole"] < 40
    assert evaluate(*options(copy)[1:], f"--images={copy}/images", "--telea")["mean"] == telea


def test_brushbench_is_scored_and_prepared(tmp_path):
    random = np.random.default_rng(0)
    target, result = random.integers(0, 256, (2, 512, 512, 3), np.uint8)
    hole = np.zeros(512 * 512, bool)
    hole[1000:31000] = True
    hole = hole.reshape(512, 512)
    save(tmp_path / "bench/images/7.bmp", target)
    save(tmp_path / "results/7.png", result)
    entry = {"image": "images/7.bmp", "caption": "noise", "inpainting_mask": [1001, 30000]}
    (tmp_path / "bench/mapping_file.json").write_text(json.dumps({"7": entry}))
    scores = evaluate(f"--results={tmp_path}/results", f"--targets={tmp_path}/bench")
    assert scores["mean"]["psnr_hole"] == pytest.approx(peak_signal_noise_ratio(target[hole], result[hole]))
    run("mcr_eval", "prepare", f"--targets={tmp_path}/bench", f"--output={tmp_path}/set")
    assert np.array_equal(pixels(tmp_path / "set/masks/7.png") > 0, hole)
    assert np.array_equal(pixels(tmp_path / "set/images/7.png"), target)
    clash = [f"--targets={tmp_path}/bench", f"--json={tmp_path}/results/../bench/mapping_file.json"]
    assert "could overwrite" in run("mcr_eval", "--telea", *clash, status=2)


@pytest.mark.parametrize(("low", "high"), [(0, 20), (20, 40), (40, 60)])
def test_prepared_masks_cover_what_was_asked(tmp_path, low, high):
    photo = np.random.default_rng(0).integers(0, 256, (128, 200, 3), np.uint8)
    for index in range(8):
        save(tmp_path / f"photos/{index}.bmp", photo)

    def masks(output, seed):
        settings = ["--size=64", f"--cover={low},{high}", f"--seed={seed}", f"--output={tmp_path / output}"]
        run("mcr_eval", "prepare", f"--targets={tmp_path}/photos", *settings)
        return np.array([pixels(tmp_path / output / f"masks/{index}.png") > 0 for index in range(8)])

    first = masks("a", 0)
    assert all(low <= 100 * mask.mean() < high for mask in first)
    assert len(np.unique(first, axis=0)) == 8
    assert np.array_equal(first, masks("b", 0))
    assert not np.array_equal(first, masks("c", 1))
    centre = photo[:, 36:164].reshape(64, 2, 64, 2, 3).mean((1, 3))
    assert np.abs(pixels(tmp_path / "a/targets/0.png") - centre).max() <= 0.5


def test_sensitivity_is_the_difference_between_mcr_infers_results(copy, model, tmp_path):
    Image.new("L", (64, 64)).save(copy / "masks/00005.png")
    output = tmp_path / "out"
    paths = [f"--model={model}", f"--images={copy}/images", f"--masks={copy}/masks", f"--output={output}"]
    scores = evaluate("sensitivity", *paths, "--steps=3", "--seed=5", status=1)
    assert scores["problems"] == [f"{copy}/images/00005.png: its mask is empty"]
    (copy / "images/00005.png").unlink()
    holes = {name: pixels(copy / "masks" / name) > 0 for name in names(scores)}
    for name, hole in holes.items():
        save(tmp_path / "dilated" / name, binary_dilation(hole, np.ones((5, 5))))
        reshaped = pixels(output / f"masks/reshaped/{name}.png") > 0
        assert reshaped[hole].all()
        assert reshaped.sum() > hole.sum()
        save(tmp_path / "reshaped" / name, reshaped)

    def removed(masks, seed):
        infer(model, copy / "images", masks, tmp_path / "removed", "--grow=0", f"--seed={seed}")
        return [pixels(tmp_path / "removed" / name)[hole].astype(float) for name, hole in holes.items()]

    original = removed(copy / "masks", 5)
    trials = {"dilated": (tmp_path / "dilated", 5), "reshaped": (tmp_path / "reshaped", 5)}
    for column, trial in (trials | {"reseeded": (copy / "masks", 6)}).items():
        changes = [np.sqrt(np.square(a - b).mean()) for a, b in zip(original, removed(*trial), strict=True)]
        assert scores["mean"][column] == pytest.approx(np.mean(changes))
        assert min(changes) > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--targets=targets", "--results is required"),
        ("--results=results", "--targets is required"),
        ("--results=none --targets=targets", "none: no such folder"),
        ("--results=results --targets=targets --masks=", "--masks"),
        ("--results=results --targets=targets --metrics=psnr,mse", "mse"),
        ("--results=results --targets=targets --invert", "--invert requires --masks"),
        ("--targets=targets --telea", "--telea needs --masks"),
        ("--results=results --targets=targets --json=targets/00000.png", "could overwrite"),
        ("--results=results --targets=targets --report=masks", "is a folder"),
        ("--results=results --targets=targets --json=a --report=./a", "a file each"),
        ("--results=results prepare --targets=targets --output=new", "excludes"),
        ("prepare --targets=targets --output=.", "exists already"),
        ("prepare --targets=targets --output=new --cover=40,20", "lower percentage first"),
        ("prepare --targets=targets --masks=masks --output=new --cover=20,40", "without masks"),
        ("sensitivity --model=m --images=images --masks=masks --output=.", "exists already"),
        ("sensitivity --model=m --images=images --output=new", "--masks is required"),
    ],
)
def test_wrong_usage_is_refused_and_changes_nothing(copy, words, message):
    def files():
        return {file: file.is_file() and file.read_bytes() for file in copy.rglob("*")}

    before = files()
    assert message in run("mcr_eval", *words.split(), status=2, cwd=copy)
    assert files() == before
