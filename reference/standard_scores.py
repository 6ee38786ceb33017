"""Scores a folder of results with the standard tools, and prints JSON: mcr_eval's oracle and peer.

These are scikit-image, lpips and pytorch-fid. CMMD has no package, so its published procedure is written here on
Pillow and transformers. The weights are the published files in one folder, as tools/convert_metrics.py names them.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

ALEXNET, HEAD = "alexnet-owt-7be5be79.pth", "alex.pth"
INCEPTION, CLIP = "pt_inception-2015-12-05-6726825d.pth", "pytorch_model.bin"
APART = Path(sys.prefix) / "apart"


def import_torchvision() -> None:
    """Its wheel is built for CUDA, so its operators cannot load here. They are not needed, but must be declared."""
    import torch

    if str(APART) not in sys.path:
        sys.path.append(str(APART))
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")


def cases(arguments: argparse.Namespace) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None]]:
    """Each result, with its target and its hole."""
    for file in sorted(arguments.targets.iterdir()):
        result, target = (np.array(Image.open(path).convert("RGB")) for path in (arguments.results / file.name, file))
        yield result, target, np.array(Image.open(arguments.masks / file.name)) > 0 if arguments.masks else None


def psnr(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    from skimage.metrics import peak_signal_noise_ratio

    for result, target, hole in cases(arguments):
        yield "psnr", peak_signal_noise_ratio(target, result)
        if hole is not None:
            yield "psnr_hole", peak_signal_noise_ratio(target[hole], result[hole])


def ssim(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    from skimage.metrics import structural_similarity

    wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    for result, target, hole in cases(arguments):
        mean, everywhere = structural_similarity(target, result, channel_axis=2, full=True, **wang)
        yield "ssim", mean
        if hole is not None:
            yield "ssim_hole", everywhere[5:-5, 5:-5][hole[5:-5, 5:-5]].mean()


def lpips(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    import_torchvision()
    import lpips as package
    import torch

    network = package.LPIPS(pnet_rand=True, model_path=arguments.weights / HEAD, verbose=False).requires_grad_(False)
    trunk = torch.load(arguments.weights / ALEXNET)
    network.net.load_state_dict(
        {name: trunk["features." + name.partition(".")[2]] for name in network.net.state_dict()}
    )
    for result, target, hole in cases(arguments):
        pair = package.im2tensor(result), package.im2tensor(target)
        network.spatial = False
        yield "lpips", network(*pair).item()
        if hole is not None:
            network.spatial = True
            yield "lpips_hole", network(*pair)[0, 0].numpy()[hole].mean()


def inception(weights: Path) -> Any:
    """pytorch-fid's network, with these weights in place of its download."""
    import_torchvision()
    import torch
    from pytorch_fid import inception as package

    package.load_state_dict_from_url = lambda *_, **__: torch.load(weights)
    return package.InceptionV3()


def fid(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    network = inception(arguments.weights / INCEPTION)
    from pytorch_fid import fid_score
    from scipy import linalg

    # pytorch-fid passes an argument that SciPy has dropped.
    fid_score.linalg = argparse.Namespace(sqrtm=lambda matrix, disp: (linalg.sqrtm(matrix), None))
    moments = []
    for folder in (arguments.results, arguments.targets):
        moments += fid_score.calculate_activation_statistics(sorted(folder.iterdir()), network, arguments.batch, 2048)
    yield "fid", fid_score.calculate_frechet_distance(*moments)


def cmmd(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    import_torchvision()
    import torch
    from scipy.spatial.distance import cdist
    from transformers import CLIPConfig, CLIPVisionModelWithProjection
    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    whole = CLIPConfig.from_pretrained(arguments.weights)
    whole.vision_config.projection_dim = whole.projection_dim
    network = CLIPVisionModelWithProjection.from_pretrained(arguments.weights, config=whole.vision_config)

    def pixels(file: Path) -> np.ndarray:
        picture = Image.open(file).convert("RGB")
        side = min(picture.size)
        left, top = ((extent - side) // 2 for extent in picture.size)
        square = picture.crop((left, top, left + side, top + side))
        resized = square.resize((network.config.image_size,) * 2, Image.Resampling.BICUBIC)
        return ((np.array(resized) / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).transpose(2, 0, 1)

    def embed(folder: Path) -> np.ndarray:
        files = sorted(folder.iterdir())
        batches = (files[i : i + arguments.batch] for i in range(0, len(files), arguments.batch))
        with torch.no_grad():
            parts = [network(torch.tensor(np.stack([*map(pixels, some)])).float()).image_embeds for some in batches]
        return torch.nn.functional.normalize(torch.cat(parts)).numpy()

    def kernel(a: np.ndarray, b: np.ndarray) -> float:
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * 10**2)).mean()

    x, y = embed(arguments.results), embed(arguments.targets)
    yield "cmmd", 1000 * (kernel(x, x) + kernel(y, y) - 2 * kernel(x, y))


METRICS: dict[str, Callable[[argparse.Namespace], Iterator[tuple[str, float]]]] = {
    metric.__name__: metric for metric in (psnr, ssim, lpips, fid, cmmd)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("results", "targets", "masks", "weights"):
        parser.add_argument(f"--{name}", type=Path, required=name in ("results", "targets"))
    parser.add_argument("--metrics", default="psnr,ssim")
    parser.add_argument("--batch", type=int, default=8, help="for FID, the pictures in a batch must have one size")
    arguments = parser.parse_args()
    scores: dict[str, list[float]] = {}
    for metric in arguments.metrics.split(","):
        for name, value in METRICS[metric](arguments):
            scores.setdefault(name, []).append(float(value))
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
