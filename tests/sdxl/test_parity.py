"""The networks, samplers and loss against diffusers."""

import json
import random

import pytest
import torch

import models
import objective
import parity
import stock
from programs import BIN, run


def check(folder, case, *options, tolerance=1e-3):
    error, tensor = parity.compare([BIN / "mcr_probe", *options], folder, case)
    assert error < tolerance, tensor


def random_prompt(seed):
    pieces = [
        "an",
        "Empty",
        "street",
        " ",
        "  ",
        "\t",
        "\n",
        "!",
        "!!",
        "...",
        "'s",
        "42",
        "café",
        "cafe\u0301",
        "山",
        "🙂",
        "İ",
        "&amp;",
        "<|endoftext|>",
    ]
    return "a" + "".join(random.Random(seed).choices(pieces, k=25))


@pytest.mark.parametrize("prompt", [*parity.PROMPTS, *map(random_prompt, range(5))], ids=range(8))
def test_text(tiny, prompt):
    check(tiny.folder, parity.text_case(tiny.pipeline, prompt))


def test_text_from_files_as_stock_sdxl_has_them(tiny, tiny_copy):
    """vocab.json and merges.txt, and the first encoder's tensors under text_model."""
    models.write_made_up_tokenizers(tiny_copy / "base")
    tensors = {
        "text_model." + name.removeprefix("text_model."): value
        for name, value in tiny.pipeline.text_encoder.state_dict().items()
    }
    parity.save_file(tensors, tiny_copy / "base/text_encoder/model.safetensors")
    check(tiny_copy, parity.text_case(tiny.pipeline, parity.PROMPTS[0] + parity.PROMPTS[1]))


@pytest.mark.parametrize(("words", "warnings"), [(75, 0), (76, 1)])
def test_a_cut_prompt_is_told_once(tiny, tmp_path, words, warnings):
    said = run(
        "mcr_probe", "text", "--base", tiny.folder / "base", "--out", tmp_path / "out", "--prompt", "wall " * words
    )
    assert said.count("cut off") == warnings


def test_vae(tiny):
    check(tiny.folder, parity.vae_case(tiny.pipeline, 72, 104))


@pytest.mark.parametrize("prompted", [False, True])
def test_a_step_however_its_branches_run(tiny, prompted):
    case = parity.step_case(tiny.pipeline, tiny.controlnet, 72, 104, prompted)
    for branches in ("together", "in_turn", "recompute"):
        check(tiny.folder, case, f"--branches={branches}")
        check(tiny.folder, case, f"--branches={branches}", "--recompute")


def test_a_step_with_the_original_detached(tiny, monkeypatch):
    def losses(predictions, noise):
        original, *perturbed = predictions
        return (original - noise).square().mean(), sum(
            (original.detach() - other).square().mean() for other in perturbed
        )

    monkeypatch.setattr(objective, "losses", losses)
    case = parity.step_case(tiny.pipeline, tiny.controlnet, 64, 64, False)
    for branches in ("together", "in_turn"):
        check(tiny.folder, case, "--detach-original", f"--branches={branches}")


@pytest.mark.parametrize("sampler", parity.SAMPLERS)
def test_a_whole_removal(tiny, sampler):
    check(tiny.folder, parity.removal_case(tiny.pipeline, tiny.controlnet, sampler, steps=20))


@pytest.mark.parametrize("negative_prompt", ["", "glass"])
def test_guidance(tiny, negative_prompt):
    settings = {"prompt": "grass", "negative_prompt": negative_prompt, "guidance": 5.0, "control_scale": 0.5}
    check(tiny.folder, parity.removal_case(tiny.pipeline, tiny.controlnet, "euler", steps=4, **settings))


@pytest.mark.parametrize("sampler", parity.SAMPLERS)
@pytest.mark.parametrize(
    "changes",
    [
        {"timestep_spacing": "trailing"},
        {"timestep_spacing": "linspace", "set_alpha_to_one": True},
        {"use_karras_sigmas": True},
        {"beta_schedule": "linear", "steps_offset": 0},
    ],
    ids=str,
)
def test_scheduler_settings(tiny, tiny_copy, sampler, changes):
    scheduler = stock.SCHEDULER | changes
    (tiny_copy / "base/scheduler/scheduler_config.json").write_text(json.dumps(scheduler))
    check(tiny_copy, parity.removal_case(tiny.pipeline, tiny.controlnet, sampler, scheduler=scheduler, steps=6))


def test_other_widths_and_depths(tmp_path, monkeypatch):
    changes = {
        "layers_per_block": 1,
        "down_block_types": ["CrossAttnDownBlock2D", "DownBlock2D"],
        "up_block_types": ["UpBlock2D", "CrossAttnUpBlock2D"],
        "flip_sin_to_cos": False,
        "freq_shift": 1,
        "norm_eps": 1e-3,
    }
    monkeypatch.setattr(stock, "UNET", stock.UNET | changes)
    pipeline, controlnet = models.make(models.Shape((20, 30), (1, 3), (2, 1), (10, 10, 20, 20), (16, 24), (2, 2), 5), 1)
    models.save(pipeline, controlnet, tmp_path)
    with torch.no_grad():
        check(tmp_path, parity.vae_case(pipeline, 32, 40))
    check(tmp_path, parity.step_case(pipeline, controlnet, 56, 40, True))


@pytest.mark.parametrize("reuse", [1, 2])
def test_reused_features(tiny, reuse):
    """diffusers computes everything, and hooks put the kept outputs in place of the new ones."""

    def keeping():
        outputs = []

        def hook(_module, _inputs, output):
            outputs.append(output)
            return output if len(outputs) == 8 else outputs[(len(outputs) - 1) // (reuse + 1) * (reuse + 1)]

        return hook

    with (
        tiny.controlnet.register_forward_hook(keeping()),
        tiny.pipeline.unet.up_blocks[-2].register_forward_hook(keeping()),
    ):
        options = {"steps": 8, "prompt": "grass", "guidance": 2.0, "control_scale": 0.7}
        case = parity.removal_case(tiny.pipeline, tiny.controlnet, "dpmpp2m", **options)
    case.arguments.append(f"--reuse={reuse}")
    check(tiny.folder, case)
