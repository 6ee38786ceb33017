"""Model folders as diffusers writes them, and as they break."""

import copy
import os
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file

import parity
from programs import BIN, WEIGHTS, edit_json, infer

TENSOR = "mid_block.resnets.0.conv1.weight"


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float16, {"variant": "fp16"}),
        (torch.bfloat16, {}),
        (torch.float32, {"max_shard_size": "200KB"}),
        (torch.float16, {"max_shard_size": "100KB", "variant": "fp16"}),
    ],
)
def test_precisions_variants_and_shards(tiny, tiny_copy, dtype, options):
    shutil.rmtree(tiny_copy / "base/vae")
    vae = copy.deepcopy(tiny.pipeline.vae).to(dtype)
    vae.save_pretrained(tiny_copy / "base/vae", **options)
    case = parity.vae_case(SimpleNamespace(vae=vae.float()), 32, 32)
    assert parity.compare([BIN / "mcr_probe"], tiny_copy, case)[0] < 1e-4


@pytest.fixture
def remove_with(tiny_copy, scenes, tmp_path):
    def remove(*options, status):
        image, mask = scenes / "images/00000.png", scenes / "masks/00000.png"
        options = ["--base", tiny_copy / "base", "--hole-value=-1", "--size=64", *options]
        said = infer(tiny_copy / "controlnet", image, mask, tmp_path / "out", *options, status=status)
        assert (tmp_path / "out").exists() == (status == 0)
        return said

    return remove


@pytest.mark.parametrize("part", ["base/unet", "controlnet"])
@pytest.mark.parametrize(
    ("change", "cause"), [(None, "missing"), (lambda x: x[1:], "shape"), (lambda x: x.int(), "integers")]
)
def test_a_bad_tensor_is_named(tiny_copy, remove_with, part, change, cause):
    file = tiny_copy / part / WEIGHTS
    tensors = load_file(file)
    tensor = tensors.pop(TENSOR)
    save_file(tensors | ({TENSOR: change(tensor)} if change else {}), file)
    said = remove_with(status=1)
    assert all(word in said for word in (str(file), TENSOR, cause))


def test_a_cut_off_file_is_named(tiny_copy, remove_with):
    file = tiny_copy / "base/unet" / WEIGHTS
    os.truncate(file, file.stat().st_size - 1)
    assert f"{file}: tensor 'up_blocks." in remove_with(status=1)


def test_weights_that_are_not_finite_give_no_picture(tiny_copy, remove_with):
    file = tiny_copy / "controlnet" / WEIGHTS
    tensors = load_file(file)
    save_file(tensors | {TENSOR: tensors[TENSOR] * torch.nan}, file)
    assert "not finite" in remove_with(status=1)


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("base/unet/config.json", "act_fn", "mish"),
        ("base/unet/config.json", "in_channels", 9),
        ("base/unet/config.json", "time_cond_proj_dim", 256),
        ("base/unet/config.json", "a_later_setting", True),
        ("base/vae/config.json", "shift_factor", 0.1),
        ("base/text_encoder/config.json", "hidden_act", "relu"),
        ("base/scheduler/scheduler_config.json", "prediction_type", "v_prediction"),
        ("base/scheduler/scheduler_config.json", "use_beta_sigmas", True),
        ("controlnet/config.json", "global_pool_conditions", True),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused(tiny_copy, remove_with, file, key, value):
    edit_json(tiny_copy / file, **{key: value})
    assert f"{file}: {key}" in remove_with("--prompt=grass", status=2)
