"""What mcr_train computes and writes."""

import json
import math
import os
import shutil

import pytest
import torch
from diffusers import ControlNetModel, UNet2DConditionModel
from PIL import Image

from programs import MINI_BASE, metrics, run, same_tensors, train, weights


def test_the_model_loads_whole_in_diffusers(model):
    _, report = ControlNetModel.from_pretrained(model, output_loading_info=True)
    assert not any(report.values()), report


def test_a_new_controlnet_is_the_one_that_diffusers_makes(scenes, tmp_path):
    train(scenes, tmp_path, "train.learning_rate=0", "train.steps=1")
    ours = weights(tmp_path)
    unet = UNet2DConditionModel.from_pretrained(MINI_BASE / "unet")
    widths = json.loads((tmp_path / "model/config.json").read_text())["conditioning_embedding_out_channels"]
    expected = ControlNetModel.from_unet(unet, conditioning_embedding_out_channels=widths).state_dict()
    for name, tensor in expected.items():
        is_random = name.startswith("controlnet_cond_embedding") and "conv_out" not in name
        assert ours[name].equal(tensor) != is_random, name


def test_a_new_hint_network_passes_the_hint_on(scenes, tmp_path):
    train(scenes, tmp_path, "train.learning_rate=0", "train.steps=1")
    network = ControlNetModel.from_pretrained(tmp_path / "model").controlnet_cond_embedding
    network.conv_out = torch.nn.Identity()
    image = torch.rand(1, 3, 64, 64)
    hole = -torch.ones_like(image)
    assert (network(image) - network(hole)).std() > 0.05 * (image - hole).std()


@pytest.mark.parametrize("prompt", ["", "grass"])
def test_cross_attention_trains_only_with_a_prompt(tiny, scenes, tmp_path, prompt):
    start = tiny.controlnet.state_dict()
    train(
        scenes,
        tmp_path,
        f"base={tiny.folder / 'base'}",
        f"controlnet={tiny.folder / 'controlnet'}",
        f"prompt={prompt}",
        "train.steps=1",
    )
    unchanged = {name for name, tensor in weights(tmp_path).items() if tensor.equal(start[name])}
    idle = {
        name
        for name in start
        if "transformer_blocks" in name and (".norm2." in name or (".attn2." in name and name.endswith("weight")))
    }
    assert unchanged == (set() if prompt else idle)


def test_each_photo_trains_with_its_own_caption(tiny, scenes, tmp_path):
    images = shutil.copytree(scenes / "images", tmp_path / "images")

    def first_loss(name, *settings):
        start = [f"base={tiny.folder / 'base'}", f"controlnet={tiny.folder / 'controlnet'}", "train.batch_size=6"]
        train(tmp_path, tmp_path / name, *start, "train.steps=1", "data.caption_dropout=0", *settings)
        return pytest.approx(metrics(tmp_path / name)[0]["loss"], rel=1e-6)

    for file in images.iterdir():
        file.with_suffix(".txt").write_text("grass\n")
    prompted = first_loss("prompted", "prompt=grass")
    assert first_loss("all", "data.captions=true").expected == prompted
    assert first_loss("dropped", "data.captions=true", "data.caption_dropout=1").expected == first_loss("none")
    (images / "00000.txt").write_text("a wall")
    mixed = first_loss("mixed", "data.captions=true").expected
    assert mixed != prompted
    assert mixed == first_loss("one by one", "data.captions=true", "train.batch_size=1", "train.accumulation=6")


def test_a_changed_photo_gets_no_stale_latent(scenes, tmp_path):
    images = shutil.copytree(scenes / "images", tmp_path / "images")
    train(tmp_path, tmp_path / "cached", "train.steps=3")
    shutil.copytree(tmp_path / "cached", tmp_path / "plain", ignore=shutil.ignore_patterns("latents"))
    for file in images.iterdir():
        before = file.stat()
        Image.open(file).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(file)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    train(tmp_path, tmp_path / "cached")
    train(tmp_path, tmp_path / "plain")
    assert metrics(tmp_path / "cached") == metrics(tmp_path / "plain")


def test_the_ablations_split_the_consistency_loss(tiny, scenes, tmp_path):
    def first_step(name, *settings):
        train(
            scenes,
            tmp_path / name,
            f"base={tiny.folder / 'base'}",
            f"controlnet={tiny.folder / 'controlnet'}",
            "train.steps=1",
            *settings,
        )
        return metrics(tmp_path / name)[0]

    full, none = first_step("full"), first_step("none", "mcr.lambda=0")
    dilated, reshaped = first_step("dilated", "mcr.reshape=false"), first_step("reshaped", "mcr.dilate=false")
    assert full["loss"] == pytest.approx(full["loss_rec"] + 2 * full["loss_cons"])
    assert full["loss_cons"] == pytest.approx(dilated["loss_cons"] + reshaped["loss_cons"], rel=1e-4)
    assert min(dilated["loss_cons"], reshaped["loss_cons"]) > 0 == none["loss_cons"]
    assert none["loss"] == pytest.approx(full["loss_rec"], rel=1e-5)


def test_one_sampled_perturbation_counts_twice(tiny, scenes, tmp_path):
    def consistency(setting):
        model = [f"base={tiny.folder / 'base'}", f"controlnet={tiny.folder / 'controlnet'}"]
        still = ["train.steps=12", "train.batch_size=1", "train.learning_rate=1e-30"]
        train(scenes, tmp_path / setting, *model, *still, setting)
        return [line["loss_cons"] for line in metrics(tmp_path / setting)]

    steps = zip(*map(consistency, ["mcr.sample_one=true", "mcr.reshape=false", "mcr.dilate=false"]), strict=True)
    choices = {tuple(sampled == pytest.approx(2 * one, rel=1e-4) for one in both) for sampled, *both in steps}
    assert choices == {(True, False), (False, True)}


@pytest.mark.parametrize("saving", [["train.batch_size=1", "train.accumulation=2"], ["train.recompute=true"]])
def test_saving_memory_gives_the_same_steps(scenes, trained, tmp_path, saving):
    train(scenes, tmp_path, *saving)
    for split, whole in zip(metrics(tmp_path), metrics(trained), strict=True):
        assert split == pytest.approx(whole, rel=2e-3, abs=1e-7)


@pytest.mark.parametrize(
    ("setting", "same"),
    [
        ("train.workers=1", True),
        ("train.latent_cache_gb=0", True),
        ("train.seed=1", False),
    ],
)
def test_only_the_seed_decides_a_run(scenes, trained, tmp_path, setting, same):
    train(scenes, tmp_path, setting)
    assert same_tensors(weights(tmp_path), weights(trained)) == same


def test_a_damaged_cached_latent_is_made_again(scenes, trained, tmp_path):
    train(scenes, tmp_path, "train.steps=3")
    entries = list((tmp_path / "latents").glob("*/*"))
    assert len(entries) == 6
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-4] + bytes(4))
    assert "checksum" in train(scenes, tmp_path)
    assert same_tensors(weights(tmp_path), weights(trained))


@pytest.mark.parametrize(
    ("schedule", "falling"), [("constant", [1, 1, 1]), ("linear", [1, 2 / 3, 1 / 3]), ("cosine", [1, 0.75, 0.25])]
)
def test_warm_up_and_schedule(scenes, tmp_path, schedule, falling):
    train(scenes, tmp_path, "train.steps=5", "train.warmup_steps=2", f"train.schedule={schedule}")
    assert [line["learning_rate"] * 1e3 for line in metrics(tmp_path)] == pytest.approx([0.5, 1, *falling])


def test_photos_of_any_shape_train_and_a_broken_one_is_named_once(scenes, tmp_path):
    (tmp_path / "images/deep").mkdir(parents=True)
    for index, size in enumerate([(200, 100), (30, 50), (64, 64), (97, 131)]):
        Image.open(scenes / "images/00000.png").resize(size).convert("L" if index else "RGB").save(
            tmp_path / f"images/deep/{index}.JPG"
        )
    (tmp_path / "images/broken.jpg").write_bytes((tmp_path / "images/deep/0.JPG").read_bytes()[:-200])
    said = train(tmp_path, tmp_path / "run", "train.steps=10")
    assert said.count("broken.jpg") == 1
    assert [math.isfinite(line["loss"]) for line in metrics(tmp_path / "run")] == [True] * 10


def test_a_wrong_config_is_refused_before_any_model_loads(tmp_path):
    (tmp_path / "run.yaml").write_text("base: nowhere\noutput: out\ndata: {images: .}\nmcr:\n  lamda: 2\n")
    said = run("mcr_train", "--config=run.yaml", cwd=tmp_path, status=2)
    assert "run.yaml:5: unknown key 'mcr.lamda'; the nearest valid key is 'mcr.lambda'" in said
    assert not (tmp_path / "out").exists()
