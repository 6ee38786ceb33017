"""What gsg_train writes, and removal with it."""

import json
import os
import shutil
import signal
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from scipy.ndimage import binary_dilation
from skimage import data, feature

from programs import ROOT, WEIGHTS, in_background, infer, metrics, pixels, run, same_tensors, steps_done, wait_until

STAGES = ("texture", "structure", "guidance")
GOUB = ROOT / "tests/bridge/goub"


def arguments(scenes, output, *settings):
    small = ["data.width=64", "bridge.crop=32", "texture.width=8", "structure.step_share=1", "guidance.step_share=1"]
    small += ["train.steps=3", "train.batch_size=4", "train.schedule=constant", "train.warmup_steps=0"]
    paths = [f"data.images={scenes}/images", f"output={output}", "train.device=cpu"]
    return ["--config=gsg_cpu", "--set", *small, *paths, *settings]


def train(scenes, output, *settings, status=0):
    return run("gsg_train", *arguments(scenes, output, *settings), status=status)


def networks(output):
    files = sorted(output.glob(f"model/*/{WEIGHTS}"))
    return {f"{file.parent.name}/{name}": tensor for file in files for name, tensor in load_file(file).items()}


def by_stage(output):
    return sorted(metrics(output), key=lambda line: STAGES.index(line["stage"]))


def removed(model, scenes, output, *options):
    infer(model, scenes / "images/00000.png", scenes / "masks/00000.png", output, *options)
    return pixels(output / "00000.png")


@pytest.fixture(scope="module")
def bridge(scenes, tmp_path_factory):
    output = tmp_path_factory.mktemp("bridge")
    train(scenes, output)
    return output


@pytest.fixture
def goub(tmp_path):
    """A converted model of GOUB's."""
    torch.save(
        {f"module.{name}": tensor for name, tensor in load_file(GOUB / "weights.safetensors").items()},
        tmp_path / "G.pth",
    )
    convert(tmp_path / "G.pth", tmp_path / "goub")
    return tmp_path / "goub"


def convert(*paths, status=0):
    return run(sys.executable, ROOT / "tools/convert_goub.py", *paths, status=status)


def test_one_command_runs_every_stage(bridge):
    assert [(line["stage"], line["step"]) for line in metrics(bridge)] == [(s, n) for s in STAGES for n in (1, 2, 3)]
    assert all(line["grad_norm"] > 0 for line in metrics(bridge))
    assert sorted(folder.name for folder in (bridge / "tensorboard").iterdir()) == sorted(STAGES)


def test_a_stage_can_set_its_own_length_and_rate(scenes, tmp_path):
    train(
        scenes,
        tmp_path,
        "train.steps=18",
        "texture.steps=1",
        "guidance.step_share=0.1",
        "guidance.learning_rate=5e-4",
        "train.schedule=halving",
    )
    rates = {s: [line["learning_rate"] for line in metrics(tmp_path) if line["stage"] == s] for s in STAGES}
    first = rates["texture"][0]
    assert (len(rates["texture"]), rates["guidance"]) == (1, [5e-4, 2.5e-4])
    assert [first / rate for rate in rates["structure"]] == [1] * 6 + [2] * 4 + [4] * 2 + [8] * 3 + [16] * 3


def test_each_stage_runs_alone(scenes, bridge, tmp_path):
    assert "has no texture network" in train(scenes, tmp_path, "stage=guidance", status=2)
    for stage in ("structure", "texture", "guidance"):
        train(scenes, tmp_path, f"stage={stage}")
    assert same_tensors(networks(tmp_path), networks(bridge))


def test_a_longer_run_trains_its_guidance_again_on_the_new_networks(scenes, bridge, tmp_path):
    train(scenes, tmp_path, "train.steps=2")
    train(scenes, tmp_path, "stage=texture")
    said = infer(tmp_path / "model", scenes / "images", scenes / "masks", tmp_path / "out")
    assert "running without guidance" in said
    train(scenes, tmp_path)
    assert same_tensors(networks(tmp_path), networks(bridge))
    assert by_stage(tmp_path) == metrics(bridge)
    assert len(list(tmp_path.glob("checkpoints/guidance-*/*"))) == 2


def test_only_a_stages_own_settings_are_fixed(scenes, bridge, tmp_path):
    train(scenes, tmp_path, "stage=texture", "structure.width=4", "guidance.alpha=0.2")
    train(scenes, tmp_path)
    for setting in ("texture.width=4", "guidance.alpha=0.2", "bridge.fill=black"):
        assert f"{setting.partition('=')[0]} was" in train(scenes, tmp_path, setting, status=2)
    assert same_tensors(networks(tmp_path), networks(bridge))


def test_stops_within_and_between_stages_change_nothing(scenes, tmp_path):
    settings = ["train.steps=12", "train.checkpoint_every=5", "train.ema_decay=0.9", "validation.hold_out=1"]
    settings += ["validation.steps=2"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(scenes, whole, *settings)
    for steps, stop in (
        (7, signal.SIGKILL),
        (12, signal.SIGKILL),
        (16, signal.SIGTERM),
        (24, signal.SIGKILL),
        (31, signal.SIGKILL),
    ):
        with in_background("gsg_train", *arguments(scenes, broken, *settings)) as process:
            wait_until(lambda steps=steps: steps_done(broken) >= steps)
            process.send_signal(stop)
            process.wait(60)
    train(scenes, broken, *settings)
    assert same_tensors(networks(broken), networks(whole))
    for name in ("metrics.jsonl", "validation.jsonl"):
        assert metrics(broken, name) == metrics(whole, name)
    assert [sorted(line) for line in metrics(whole, "validation.jsonl")][1] == ["loss", "stage", "step"]
    assert len(list(whole.glob("validation/*.png"))) == 2


@pytest.mark.parametrize("split", [["train.batch_size=2", "--nproc=2"], ["train.recompute=true"]])
def test_ranks_and_recomputation_give_the_same_run(scenes, tmp_path, split):
    settings = ["texture.attention=true", "train.epsilon=1e-3"]
    train(scenes, tmp_path / "plain", *settings)
    train(scenes, tmp_path / "other", *settings, *split)
    for line, other in zip(metrics(tmp_path / "other"), metrics(tmp_path / "plain"), strict=True):
        assert line == pytest.approx(other, rel=1e-3)


def test_the_papers_recipe_runs_and_its_guidance_starts_as_a_copy(scenes, tmp_path):
    settings = [f"data.images={scenes}", "data.width=32", "train.steps=2", "train.batch_size=2", f"output={tmp_path}"]
    settings += [f"{stage}.{key}" for stage in STAGES[:2] for key in ("width=8", "depth=2")]
    run("gsg_train", "--config=gsg.yaml", "--set", *settings, "guidance.learning_rate=1e-12", "train.device=cpu")
    assert json.loads((tmp_path / "model/texture/config.json").read_text())["prediction"] == "noise"
    tensors = networks(tmp_path)
    copied = {name: value for name, value in tensors.items() if name.startswith("guidance/encoder.")}
    assert "guidance/encoder.mid_attn.fn.norm.g" in copied
    for name, value in copied.items():
        assert torch.allclose(value, tensors[name.replace("guidance/encoder.", "texture/")], atol=1e-8), name
    assert [tensors[f"guidance/global.{i}.weight"].shape[0] for i in range(5)] == [16, 32, 96, 256, 8]


@pytest.mark.parametrize("prediction", ["direct", "noise"])
def test_each_prediction_learns(scenes, tmp_path, prediction):
    settings = ["stage=texture", f"bridge.prediction={prediction}", "bridge.fill=black", "bridge.rehearsal=0"]
    settings += ["validation.hold_out=3", "validation.steps=1", "train.steps=150"]
    train(scenes, tmp_path / "none", *settings, "train.steps=1", "train.learning_rate=0")
    train(scenes, tmp_path / "some", *settings)
    before, after = (metrics(tmp_path / name, "validation.jsonl")[-1]["loss"] for name in ("none", "some"))
    assert after < 0.85 * before


@pytest.mark.parametrize("size", [(64, 64), (9, 5), (301, 77)])
def test_a_removal_ignores_what_is_under_the_mask(scenes, bridge, tmp_path, size):
    photo = np.array(Image.open(scenes / "images/00000.png").resize(size))
    hole = np.zeros(size[::-1], bool)
    hole[2 : size[1] * 2 // 3, 3 : size[0] // 2] = True
    Image.fromarray(hole).save(tmp_path / "mask.png")
    (tmp_path / "in").mkdir()
    for name, value in (("dark.png", 0), ("light.png", 255)):
        photo[hole] = value
        Image.fromarray(photo).save(tmp_path / "in" / name)
    infer(bridge / "model", tmp_path / "in", tmp_path / "mask.png", tmp_path / "out", "--grow=0")
    result = pixels(tmp_path / "out/dark.png")
    assert np.array_equal(result, pixels(tmp_path / "out/light.png"))
    assert np.array_equal(result[~hole], photo[~hole])
    assert abs(result[hole].mean() - photo[binary_dilation(hole) & ~hole].mean()) < 40


def test_the_options_of_a_removal(scenes, bridge, tmp_path):
    model = shutil.copytree(bridge / "model", tmp_path / "model")
    results = [
        removed(model, scenes, tmp_path / "out", "--steps=100", *options)
        for options in (
            ["--sampler=sde"],
            ["--sampler=ode"],
            ["--sampler=posterior"],
            ["--sampler=posterior", "--seed=1"],
        )
    ]
    assert len({result.tobytes() for result in results}) == 4
    assert np.array_equal(removed(model, scenes, tmp_path / "out", "--steps=100", "--size=1000"), results[1])
    unguided = removed(model, scenes, tmp_path / "out", "--control-scale=0")
    assert not np.array_equal(removed(model, scenes, tmp_path / "out", "--control-scale=50"), unguided)
    shutil.rmtree(model / "guidance")
    assert np.array_equal(removed(model, scenes, tmp_path / "out"), unguided)
    said = infer(model, scenes / "images", scenes / "masks", tmp_path / "out", "--prompt=grass", status=2)
    assert "--prompt is only for" in said


def test_a_converted_checkpoint_paints_what_goub_does(goub, tmp_path):
    expected = load_file(GOUB / "expected.safetensors")
    save_file({"image": expected["xT"][:1].clone()}, tmp_path / "in.safetensors")
    run(
        "mcr_probe", "bridge", f"--model={goub}", f"--in={tmp_path}/in.safetensors", f"--out={tmp_path}/out.safetensors"
    )
    hole = (expected["xT"][:1] == 1).all(1, keepdim=True)
    wanted = torch.where(hole, expected["mean_ode_result"][:1], expected["xT"][:1])
    assert hole.any()
    assert (load_file(tmp_path / "out.safetensors")["image"] - wanted).norm() < 1e-4 * wanted.norm()


def test_guidance_trains_on_a_pretrained_network(scenes, goub, tmp_path):
    train(scenes, tmp_path / "run", f"pretrained={goub}")
    assert {line["stage"] for line in metrics(tmp_path / "run")} == {"structure", "guidance"}
    assert (tmp_path / "run/model/texture" / WEIGHTS).read_bytes() == (goub / "texture" / WEIGHTS).read_bytes()
    shutil.rmtree(goub)
    assert train(scenes, tmp_path / "run", f"pretrained={goub}", "train.steps=4").count("continuing") == 1
    assert "warning" not in infer(tmp_path / "run/model", scenes / "images", scenes / "masks", tmp_path / "out")


def test_networks_that_could_not_work_together_are_refused_before_training(scenes, goub, tmp_path):
    assert "bridge.noise" in train(scenes, tmp_path / "run", f"pretrained={goub}", "bridge.noise=20", status=2)
    assert not (tmp_path / "run/metrics.jsonl").exists()


def test_a_pretrained_network_replaces_no_trained_one(scenes, bridge, goub, tmp_path):
    output = shutil.copytree(bridge, tmp_path / "run")
    assert "holds another network" in train(scenes, output, f"pretrained={goub}", status=2)
    assert same_tensors(networks(output), networks(bridge))


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_the_converter_runs_no_code_and_replaces_nothing(goub, tmp_path):
    torch.save({"init_conv.weight": Trap(tmp_path / "sprung")}, tmp_path / "trap.pth")
    assert "could run code" in convert(tmp_path / "trap.pth", tmp_path / "new", status=1)
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.pth")
    assert "is not GOUB's network" in convert(tmp_path / "other.pth", tmp_path / "new", status=1)
    assert "already exists" in convert(tmp_path / "G.pth", goub, status=2)
    assert not {"sprung", "new"} & {file.name for file in tmp_path.iterdir()}


def test_edges_are_scikit_images(tmp_path):
    photo = data.astronaut()[::2, ::2] / 255
    hole = np.zeros(photo.shape[:2], bool)
    hole[60:120, 90:170] = True
    inputs = {
        "image": torch.tensor(photo).float().permute(2, 0, 1)[None],
        "mask": torch.tensor(hole)[None, None].float(),
    }
    save_file({name: tensor.contiguous() for name, tensor in inputs.items()}, tmp_path / "in.safetensors")
    run("mcr_probe", "edges", f"--in={tmp_path}/in.safetensors", f"--out={tmp_path}/out.safetensors")
    ours = load_file(tmp_path / "out.safetensors")["edges"][0, 0].numpy() > 0
    theirs = feature.canny(photo @ [0.2125, 0.7154, 0.0721], 2, 0.1, 0.2, mask=~hole)
    # OpenCV thins an edge along the nearest of four directions, and scikit-image interpolates.
    for one, other in ((ours, theirs), (theirs, ours)):
        assert (one & other).sum() > 0.8 * one.sum()
        assert (one & binary_dilation(other)).sum() > 0.97 * one.sum()


@pytest.mark.parametrize("saved", sorted((ROOT / "tests/saved").glob("bridge-*")), ids=lambda folder: folder.name)
def test_a_bridge_that_a_release_saved_still_opens(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "copy")
    run("mcr_infer", "--model=run/model", "--image=photos/scene.png", "--mask=mask.png", "--output=out", cwd=folder)
    assert abs(pixels(folder / "out/scene.png").astype(int) - pixels(saved / "result.png")).max() <= 1
    shutil.rmtree(folder / "run/model")
    assert run("gsg_train", "--config=run/resolved_config.yaml", cwd=folder).count("continuing") == 3
    assert same_tensors(networks(folder / "run"), networks(saved / "run"))
