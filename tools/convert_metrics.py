"""Fetches a metric's published weights from their makers, and writes them as mcr_eval reads them.

The files are read as tensors only, so no code in them runs.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file

from checkpoints import new_folder, read_checkpoint


class Part(NamedTuple):
    """A published file, and how the names of the tensors that are needed from it begin."""

    address: str
    prefixes: tuple[str, ...] = ()


CLIP = "https://huggingface.co/openai/clip-vit-large-patch14-336/resolve/main"
LPIPS = "https://raw.githubusercontent.com/richzhang/PerceptualSimilarity/master/lpips/weights/v0.1"
FID = "https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights"
PARTS = {
    "lpips": [
        Part("https://download.pytorch.org/models/alexnet-owt-7be5be79.pth", ("features.",)),
        Part(f"{LPIPS}/alex.pth", ("lin",)),
    ],
    "fid": [Part(f"{FID}/pt_inception-2015-12-05-6726825d.pth", ("Conv2d_", "Mixed_"))],
    "cmmd": [Part(f"{CLIP}/pytorch_model.bin", ("vision_model.", "visual_projection.")), Part(f"{CLIP}/config.json")],
}


def download(address: str, folder: Path) -> Path:
    file = folder / Path(address).name
    try:
        torch.hub.download_url_to_file(address, str(file))
    except OSError as error:
        sys.exit(f"{address}: {error}\nIf you have this metric's files, give their folder with --source.")
    return file


def needed_tensors(file: Path, prefixes: tuple[str, ...]) -> dict[str, torch.Tensor]:
    state = read_checkpoint(file)
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in state):
            sys.exit(f"{file}: is not the published network: no tensor's name begins with {prefix}")
    return {name: value for name, value in state.items() if name.startswith(prefixes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", nargs="+", choices=PARTS)
    parser.add_argument("--output", type=Path, default=Path("models/metrics"), help="gets a folder for each metric")
    parser.add_argument("--source", type=Path, help="a folder that holds the files, under their published names")
    arguments = parser.parse_args()
    for metric in arguments.metrics:
        if (arguments.output / metric / "model.safetensors").exists():
            print(f"{metric} is already in {arguments.output / metric}; delete that folder to convert it again")
            continue
        with new_folder(arguments.output / metric, parser) as folder, tempfile.TemporaryDirectory(dir=folder) as files:
            tensors: dict[str, torch.Tensor] = {}
            (folder / "config.json").write_text("{}\n")
            for address, prefixes in PARTS[metric]:
                file = arguments.source / Path(address).name if arguments.source else download(address, Path(files))
                if not file.is_file():
                    sys.exit(f"{file}: no such file; it is published at {address}")
                if prefixes:
                    tensors |= needed_tensors(file, prefixes)
                else:
                    shutil.copyfile(file, folder / file.name)
            save_file(tensors, folder / "model.safetensors")
        print(f"{metric} is in {arguments.output / metric}")


if __name__ == "__main__":
    main()
