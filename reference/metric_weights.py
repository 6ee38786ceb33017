"""Writes random weights under the names of the metrics' published files, for tests and timing.

LPIPS's heads are the real ones, which come with its package.
"""

import argparse
import shutil
from pathlib import Path
from unittest import mock

import torch

from standard_scores import ALEXNET, APART, CLIP, HEAD, INCEPTION, import_torchvision

CLIPS = {
    "tiny": {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2},
    "full": {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16},
}


def shaken(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Its tensors, at a scale at which a picture's signal reaches the end, and with no norm or bias left neutral."""
    state = network.state_dict()
    for name, value in state.items():
        if value.dim() > 1:
            torch.nn.init.kaiming_normal_(value)
        elif value.is_floating_point():
            value.uniform_(-0.1, 0.1).add_(name.endswith(("weight", "running_var")))
    return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clip", choices=CLIPS, default="tiny")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True)
    import_torchvision()
    from pytorch_fid import inception
    from torchvision.models import alexnet
    from transformers import CLIPConfig, CLIPModel

    torch.manual_seed(0)
    trunk = alexnet()
    trunk.classifier = torch.nn.Linear(1, 1)  # 230 MB that LPIPS does not use
    torch.save(shaken(trunk), folder / ALEXNET)
    shutil.copy(APART / "lpips/weights/v0.1" / HEAD, folder)
    with mock.patch.object(inception, "load_state_dict_from_url"), mock.patch("torch.nn.Module.load_state_dict"):
        torch.save(shaken(inception.fid_inception_v3()), folder / INCEPTION)
    vision = CLIPS[arguments.clip] | {"image_size": 336, "patch_size": 14}
    config = CLIPConfig(text_config=CLIPS["tiny"], vision_config=vision, projection_dim=768)
    config.save_pretrained(folder)
    torch.save(shaken(CLIPModel(config)), folder / CLIP)


if __name__ == "__main__":
    main()
