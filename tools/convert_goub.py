"""Turns a checkpoint of GOUB's inpainting network into a model folder for mcr_infer and gsg_train.

The file is read as tensors only, so no code in it runs.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from checkpoints import new_folder, read_checkpoint

STEM = "init_conv.weight"


def read_tensors(file: Path) -> dict[str, torch.Tensor]:
    """The network's tensors, without the prefixes that DataParallel and EMA wrappers add."""
    state = read_checkpoint(file)
    prefixes = [name.removesuffix(STEM) for name in state if name.endswith(STEM)]
    if not prefixes:
        sys.exit(f"{file}: is not GOUB's network: it has no {STEM}")
    prefix = min(prefixes, key=lambda candidate: "ema_model" not in candidate)
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}


def config_of(tensors: dict[str, torch.Tensor], file: Path) -> dict[str, object]:
    width, inputs = tensors[STEM].shape[:2]
    if inputs != 6 or "final_conv.weight" not in tensors:
        sys.exit(f"{file}: is not GOUB's whole network for RGB pictures")
    depth = len({found[1] for name in tensors if (found := re.match(r"downs\.(\d+)\.", name))})
    shape = {"channels": 3, "width": width, "depth": depth, "attention": True}
    inputs_and_output = {"takes_mask": False, "preconditioned": False, "prediction": "noise", "fill": "white"}
    return shape | inputs_and_output | {"timesteps": 100, "noise": 30 / 255, "decay": 0.005}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a .pth file")
    parser.add_argument("folder", type=Path, help="the model folder to make")
    arguments = parser.parse_args()
    with new_folder(arguments.folder, parser) as model:
        tensors = read_tensors(arguments.checkpoint)
        config = config_of(tensors, arguments.checkpoint)
        (model / "texture").mkdir()
        save_file(tensors, model / "texture/diffusion_pytorch_model.safetensors")
        (model / "texture/config.json").write_text(json.dumps(config, indent=2) + "\n")
        (model / "bridge.json").write_text(json.dumps({"format_version": 1, "size": 256}, indent=2) + "\n")


if __name__ == "__main__":
    main()
