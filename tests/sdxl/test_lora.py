"""LoRAs, against diffusers and PEFT with the same file loaded."""

import copy
import shutil

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model_state_dict
from safetensors.torch import save_file

import original_names as original
import parity
from programs import BIN, edit_json, infer, pixels, run

NETWORKS = {"unet": "unet", "text_encoder": "te1", "text_encoder_2": "te2"}
LAYER = "lora_unet_mid_block_attentions_0_proj_in"


def random_lora(pipeline, name_of, halves, alpha=None, wanted=lambda name: True):
    """For every linear and convolution layer of the three networks that is wanted."""
    tensors = {}
    for network in NETWORKS:
        for name, layer in getattr(pipeline, network).named_modules():
            if not isinstance(layer, torch.nn.Linear | torch.nn.Conv2d) or not wanted(name):
                continue
            weight, rank = layer.weight, 2 if "ff." in name else 4
            stem = name_of(network, name if network == "unet" else "text_model." + name.removeprefix("text_model."))
            tensors[stem + halves[0]] = torch.randn(rank, *weight.shape[1:]) * weight[0].numel() ** -0.5
            tensors[stem + halves[1]] = torch.randn(len(weight), rank, *[1] * (weight.dim() - 2)) * 0.1
            if alpha:
                tensors[stem + ".alpha"] = torch.tensor(alpha)
    return tensors


def in_a_block(name):
    return "block" in name or "layers." in name


def kohya(rules):
    def name_of(network, name):
        return f"lora_{NETWORKS[network]}_{original.renamed(name, rules if network == 'unet' else {})}".replace(
            ".", "_"
        )

    return lambda pipeline: random_lora(pipeline, name_of, (".lora_down.weight", ".lora_up.weight"), 3.0, in_a_block)


def with_processors(pipeline):
    def name_of(network, name):
        return f"unet.{name.removesuffix('.0').replace('.to_', '.processor.to_')}"

    return random_lora(pipeline, name_of, ("_lora.down.weight", "_lora.up.weight"), wanted=lambda name: ".to_" in name)


STYLES = {
    "kohya": kohya(original.UNET),
    "kohya on diffusers' names": kohya({}),
    "peft": lambda pipeline: random_lora(
        pipeline, "{}.{}".format, (".lora_A.weight", ".lora_B.weight"), None, in_a_block
    ),
    "processors": with_processors,
}


def check(tiny, file, sampler="euler"):
    pipeline = copy.deepcopy(tiny.pipeline)
    pipeline.load_lora_weights(file.parent, weight_name=file.name)
    case = parity.removal_case(pipeline, tiny.controlnet, sampler, steps=4, prompt="grass", guidance=2.0)
    merged, plain = (
        parity.compare([BIN / "mcr_probe", *lora], tiny.folder, case)[0] for lora in (["--lora", file], [])
    )
    assert merged < min(1e-4, plain / 100)
    text = parity.text_case(pipeline, "grass")  # a picture of random weights hardly depends on it
    assert parity.compare([BIN / "mcr_probe", "--lora", file], tiny.folder, text)[0] < 1e-4


@pytest.mark.parametrize("style", STYLES)
def test_a_removal_with_a_lora(tiny, tmp_path, style):
    save_file(STYLES[style](tiny.pipeline), tmp_path / "lora.safetensors")
    check(tiny, tmp_path / "lora.safetensors", "lcm" if "kohya" in style else "euler")


@pytest.mark.parametrize("settings", [{}, {"use_rslora": True}, {"alpha_pattern": {"to_v": 12}}], ids=str)
def test_alpha_as_diffusers_saves_it(tiny, tmp_path, settings):
    unet = copy.deepcopy(tiny.pipeline.unet)
    config = LoraConfig(r=4, lora_alpha=2, target_modules=["to_v", "conv1"], init_lora_weights=False, **settings)
    unet.add_adapter(config)
    tiny.pipeline.save_lora_weights(
        tmp_path, get_peft_model_state_dict(unet), unet_lora_adapter_metadata=config.to_dict()
    )
    check(tiny, tmp_path / "pytorch_lora_weights.safetensors")


@pytest.fixture
def remove(tiny, scenes, tmp_path):
    def result(*options, base=tiny.folder / "base", status=0):
        files = (scenes / "images/00000.png", scenes / "masks/00000.png", tmp_path / "out")
        options = ["--base", base, "--hole-value=-1", "--size=64", *options]
        result.said = infer(tiny.folder / "controlnet", *files, *options, status=status)
        return result.said if status else pixels(tmp_path / "out/00000.png").astype(int)

    return result


def test_loras_are_scaled_and_add_up(tiny, remove, tmp_path):
    save_file(STYLES["kohya"](tiny.pipeline), file := tmp_path / "a:b.safetensors")
    whole = remove("--lora", file)
    assert "no effect without a prompt" in remove.said
    assert np.abs(remove("--lora", f"{file}:0.25", "--lora", f"{file}:0.75") - whole).max() <= 1
    assert np.array_equal(remove("--lora", f"{file}:0"), remove())
    assert np.abs(remove() - whole).max() > 5


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({LAYER + ".dora_scale": torch.ones(96, 1)}, 2),
        ({LAYER + ".lora_mid.weight": torch.ones(4, 4)}, 2),
        ({LAYER + ".lora_down.weight": torch.ones(4, 95)}, 2),
        ({LAYER + ".lora_down.weight": torch.ones(3, 96)}, 1),
        ({LAYER + "_2.alpha": torch.tensor(1.0)}, 1),
        ({f"lora_unet_input_blocks_1_1_proj_in.lora_{half}.weight": torch.ones(32, 32) for half in ("up", "down")}, 2),
        (
            {
                f"lora_te2_text_model_encoder_layers_9_mlp_fc1.lora_{half}.weight": torch.ones(1, 1)
                for half in ("up", "down")
            },
            2,
        ),
    ],
)
def test_no_tensor_is_left_unapplied(tiny, remove, tmp_path, changes, status):
    save_file(STYLES["kohya on diffusers' names"](tiny.pipeline) | changes, tmp_path / "lora.safetensors")
    said = remove("--lora", tmp_path / "lora.safetensors", "--prompt=grass", status=status)
    assert f"lora.safetensors: tensor '{next(iter(changes)).split('.')[0]}" in said


def test_lcm_has_its_own_defaults(tiny, scenes, remove, tmp_path):
    expected = remove("--sampler=lcm", "--steps=4", "--prompt=grass", "--guidance=1")
    base = shutil.copytree(tiny.folder / "base", tmp_path / "base")
    edit_json(base / "scheduler/scheduler_config.json", _class_name="LCMScheduler", timestep_scaling=10.0)
    files = ["--image", scenes / "images/00000.png", "--mask", scenes / "masks/00000.png", "--output", tmp_path / "own"]
    options = ["--base", base, "--hole-value=-1", "--size=64", "--prompt=grass", "--fast"]
    run("mcr_infer", "--model", tiny.folder / "controlnet", *files, *options)
    assert np.array_equal(pixels(tmp_path / "own/00000.png"), expected)
