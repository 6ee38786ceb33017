"""TensorBoard's files, validation and the moving average."""

import io
import shutil

import numpy as np
import pytest
import torch
from diffusers.training_utils import EMAModel
from PIL import Image
from safetensors.torch import load_file
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from programs import infer, metrics, pixels, run, same_tensors, train, weights


@pytest.fixture(scope="module")
def held_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held_out")
    run("mcr_mini", "scenes", folder, "--count=1", "--seed=9")
    return folder


def validating(folder):
    return [f"validation.images={folder}", "validation.every=2", "validation.steps=3"]


def test_tensorboard_reads_a_resumed_run_as_one(scenes, held_out, tmp_path):
    train(scenes, tmp_path, *validating(held_out), "train.checkpoint_every=2", "train.steps=3")
    (tmp_path / "checkpoints/step-00000003.safetensors").unlink()
    train(scenes, tmp_path, *validating(held_out), "train.learning_rate=1e-4")
    events = EventAccumulator(str(tmp_path / "tensorboard"), size_guidance={"images": 0}).Reload()
    for prefix, file in (("train", "metrics.jsonl"), ("validation", "validation.jsonl")):
        lines = metrics(tmp_path, file)
        for name in lines[0].keys() - {"step"}:
            points = [(point.step, point.value) for point in events.Scalars(f"{prefix}/{name}")]
            assert points == [(line["step"], pytest.approx(line[name])) for line in lines]
    sheets = events.Images("validation/sheet")
    assert [sheet.step for sheet in sheets] == [2, 4]
    last = pixels(io.BytesIO(sheets[-1].encoded_image_string))
    assert np.array_equal(last, pixels(tmp_path / "validation/step-00000004.png"))
    assert last.shape[:2] == (sheets[-1].height, sheets[-1].width)


@pytest.mark.parametrize("ema", [0, 0.9])
def test_validation_scores_what_mcr_infer_makes_of_the_saved_model(scenes, held_out, tmp_path, ema):
    train(scenes, tmp_path, *validating(held_out), f"train.ema_decay={ema}", "train.learning_rate=1e-2")
    infer(tmp_path / "model", held_out / "images", held_out / "masks", tmp_path / "out")
    result, truth = pixels(tmp_path / "out/00000.png"), pixels(held_out / "targets/00000.png")
    hole = pixels(held_out / "masks/00000.png") > 0
    scores = metrics(tmp_path, "validation.jsonl")[-1]
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(truth, result), abs=2e-3)
    assert scores["psnr_hole"] == pytest.approx(peak_signal_noise_ratio(truth[hole], result[hole]), abs=2e-3)
    wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "channel_axis": 2}
    assert scores["ssim"] == pytest.approx(structural_similarity(truth, result, **wang), abs=1e-4)
    tile = pixels(tmp_path / "validation/step-00000004.png")[134:262:2, 80:208:2]
    assert abs(tile.astype(int) - result).max() <= 1


def test_watching_does_not_change_the_run(scenes, held_out, trained, tmp_path):
    train(scenes, tmp_path, *validating(held_out), "train.ema_decay=0.9")
    assert metrics(tmp_path) == metrics(trained)
    assert not same_tensors(weights(tmp_path), weights(trained))


def test_validation_photos_and_sheets_among_the_photos_are_not_trained_on(scenes, held_out, trained, tmp_path):
    images = shutil.copytree(scenes / "images", tmp_path / "images")
    settings = validating(shutil.copytree(held_out, images / "held_out"))
    for more in ("--check", "train.steps=2", "train.steps=4"):
        train(tmp_path, images / "run", *settings, more)
    assert metrics(images / "run") == metrics(trained)


def test_unusable_validation_photos_are_found_before_training(scenes, held_out, tmp_path):
    photos = shutil.copytree(held_out, tmp_path / "photos")
    (photos / "masks/00000.png").unlink()
    for check in ([], ["--check"]):
        assert "more than half" in train(scenes, tmp_path / "run", *validating(photos), *check, status=1)
    assert not (tmp_path / "run/metrics.jsonl").exists()


def test_no_photo_that_was_trained_on_is_held_out_when_the_set_grows(scenes, tmp_path):
    def validated_scenes(steps):
        said = train(tmp_path, tmp_path / "run", "validation.hold_out=3", "validation.steps=1", f"train.steps={steps}")
        truths = pixels(tmp_path / f"run/validation/step-{steps:08}.png")[266:394, 80:].reshape(128, 3, 132, 3)
        return said, {truths[:, i].tobytes() for i in range(3) if truths[:, i, :128].std() > 0}

    images = shutil.copytree(scenes / "images", tmp_path / "images")
    _, before = validated_scenes(1)
    for name in ("0.png", "00.png"):
        Image.new("RGB", (64, 64), "gray").save(images / name)
    said, after = validated_scenes(2)
    assert "the data had 6 photos" in said
    assert set() < after <= before


def test_a_bad_validation_photo_does_not_end_the_run(scenes, held_out, tmp_path):
    photos = shutil.copytree(held_out, tmp_path / "photos")
    Image.new("RGB", (64, 64)).save(photos / "images/unpaired.png")
    assert train(scenes, tmp_path / "run", *validating(photos)).count("unpaired.png: has no mask") == 1
    assert [line["step"] for line in metrics(tmp_path / "run", "validation.jsonl") if line["psnr"]] == [2, 4]


@pytest.mark.parametrize("decay", [0.2, 0.999])
def test_the_average_is_diffusers(scenes, tmp_path, decay):
    train(scenes, tmp_path, f"train.ema_decay={decay}", "train.checkpoint_every=1", "train.keep_checkpoints=9")
    name = "controlnet_mid_block.weight"
    steps = [load_file(file)[f"weight.{name}"] for file in sorted((tmp_path / "checkpoints").iterdir())]
    oracle = EMAModel([torch.zeros_like(steps[0])], decay=decay)
    for value in steps:
        oracle.step([value.requires_grad_()])
    assert torch.allclose(weights(tmp_path)[name], oracle.shadow_params[0], rtol=1e-4, atol=1e-9)


def test_an_average_can_be_added_to_a_run_but_not_dropped(scenes, trained, tmp_path):
    output = shutil.copytree(trained, tmp_path / "run")
    train(scenes, output, "train.ema_decay=0.9")
    assert same_tensors(weights(output), weights(trained))
    train(scenes, output, "train.ema_decay=0.9", "train.steps=5")
    assert "train.ema_decay was 0.9" in train(scenes, output, "train.steps=6", status=2)
