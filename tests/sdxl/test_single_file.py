"""Checkpoints, ControlNets and VAEs as single files, against diffusers on the same weights."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from diffusers.loaders import single_file_utils as converters
from safetensors.torch import save_file

import models
import original_names as original
import parity
from programs import BIN, MINI_BASE, edit_json, infer, pixels, same_tensors, train

UNET = "model.diffusion_model."
# A single file does not say how many heads and groups it has, so these are as in SDXL.
SHAPE = models.Shape((64, 128, 128), (1, 2, 2), (1, 1, 2), (32, 32, 64, 64), (128, 192), (2, 3))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    pipeline, controlnet = models.make(SHAPE, 0)
    folder = tmp_path_factory.mktemp("small")
    models.save(pipeline, controlnet, folder)
    tensors = original.checkpoint(pipeline)
    save_file(tensors, folder / "sdxl.safetensors")
    return SimpleNamespace(pipeline=pipeline, controlnet=controlnet, folder=folder, tensors=tensors)


@pytest.fixture
def remove(small, scenes, tmp_path):
    def result(*options, model=small.folder / "controlnet", base=small.folder / "base", status=0):
        files = (scenes / "images/00000.png", scenes / "masks/00000.png", tmp_path / "out")
        said = infer(model, *files, "--base", base, "--hole-value=-1", "--size=64", *options, status=status)
        return said if status else pixels(tmp_path / "out/00000.png")

    return result


def saved(tensors, file, **metadata):
    save_file(tensors, file, metadata)
    return file


def test_diffusers_reads_these_names_too(small):
    pipeline, controlnet = small.pipeline, small.controlnet
    nested = original.tensors_of(controlnet, original.UNET, "control_model.")
    second = converters.convert_open_clip_checkpoint(
        pipeline.text_encoder_2, small.tensors, "conditioner.embedders.1.model."
    )
    # diffusers' converter passes over a ControlNet's label_emb, which has the same names as the U-Net's.
    added = controlnet.add_embedding.state_dict(prefix="add_embedding.")
    for module, tensors in [
        (pipeline.unet, converters.convert_ldm_unet_checkpoint(dict(small.tensors), pipeline.unet.config)),
        (pipeline.vae, converters.convert_ldm_vae_checkpoint(dict(small.tensors), pipeline.vae.config)),
        (controlnet, converters.convert_controlnet_checkpoint(nested, controlnet.config) | added),
        (pipeline.text_encoder_2, second),
    ]:
        assert same_tensors(module.state_dict(), tensors)


@pytest.mark.parametrize("names", ["diffusers", "original", "control_model."])
def test_a_whole_removal(small, hub, tmp_path, names):
    hub.models["stabilityai/stable-diffusion-xl-base-1.0"] = small.folder / "base"
    rules, prefix = {} if names == "diffusers" else original.UNET, names if "." in names else ""
    save_file(original.tensors_of(small.controlnet, rules, prefix), tmp_path / "controlnet")
    (tmp_path / "base").symlink_to(small.folder / "sdxl.safetensors")
    removal = parity.removal_case(small.pipeline, small.controlnet, "euler", steps=3, prompt="wet grass!", guidance=3.0)
    for case in (removal, parity.text_case(small.pipeline, "wet grass!")):
        assert parity.compare([BIN / "mcr_probe"], tmp_path, case)[0] < 1e-4
    assert all(name.startswith("tokenizer") for name in hub.downloaded())


def test_a_checkpoint_gives_what_its_folder_gives(small, remove, scenes, tmp_path):
    assert np.array_equal(remove(base=small.folder / "sdxl.safetensors"), remove())
    for name in ("base", "sdxl.safetensors"):
        train(scenes, tmp_path / name, f"base={small.folder / name}", "train.steps=1")
    assert np.array_equal(*(remove(model=tmp_path / name / "model") for name in ("base", "sdxl.safetensors")))


def test_another_vae(small, remove, tmp_path):
    other = models.make(SHAPE, 1)[0].vae
    base = shutil.copytree(small.folder / "base", tmp_path / "base")
    other.save_pretrained(base / "vae")
    expected = remove(base=base)
    assert not np.array_equal(expected, remove())
    for vae in (
        base / "vae",
        saved(other.state_dict(), tmp_path / "diffusers.safetensors"),
        saved(original.vae_tensors(other) | {"loss.logvar": torch.ones(1)}, tmp_path / "original.safetensors"),
    ):
        assert np.array_equal(remove("--vae", vae), expected)
    edit_json(base / "vae/config.json", scaling_factor=0.18215)
    assert "is for another model" in remove("--vae", base / "vae", status=2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"v_pred": torch.empty(0)}, "v-prediction"),
        ({"edm_mean": torch.ones(4)}, "EDM"),
        ({UNET + "input_blocks.0.0.weight": torch.ones(64, 9, 3, 3)}, "inpainting U-Net"),
        ({UNET + "label_emb.0.0.weight": None}, "Stable Diffusion 1.5"),
        ({UNET + "time_embed.0.cond_proj.weight": torch.ones(1)}, "time_embed.0.cond_proj.weight"),
        ({"first_stage_model.": None}, "--vae"),
        ({UNET: None}, "not a whole SDXL checkpoint"),
    ],
)
def test_other_kinds_of_checkpoint_are_explained(small, remove, tmp_path, changes, words):
    gone = tuple(name for name, tensor in changes.items() if tensor is None)
    tensors = {name: tensor for name, tensor in (small.tensors | changes).items() if not name.startswith(gone)}
    said = remove(base=saved(tensors, tmp_path / "other.safetensors"), status=2)
    assert "other.safetensors" in said
    assert words in said


def test_other_files_are_explained(small, remove, tmp_path):
    stated = saved(small.tensors, tmp_path / "v.safetensors", **{"modelspec.prediction_type": "v"})
    assert "v-prediction" in remove(base=stated, status=2)
    union = small.controlnet.state_dict() | {"task_embedding": torch.ones(8, 64)}
    assert "union ControlNet" in remove(model=saved(union, tmp_path / "union.safetensors"), status=2)
    assert "is not a ControlNet" in remove(model=small.folder / "sdxl.safetensors", status=2)
    torch.save({}, tmp_path / "old.ckpt")
    assert "old.ckpt: a pickle" in remove(base=tmp_path / "old.ckpt", status=1)
    base = shutil.copytree(MINI_BASE, tmp_path / "sd15")
    edit_json(base / "unet/config.json", addition_embed_type=None)
    assert "Stable Diffusion 1.5" in remove(base=base, status=2)
