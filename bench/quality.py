"""Score mcr_infer's options against the truth, each beside the defaults on the same scenes and noise."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image


def hole_psnr(scenes: Path, results: Path, name: str) -> float:
    truth, result = (np.asarray(Image.open(folder / name), float) for folder in (scenes / "targets", results))
    hole = np.asarray(Image.open(scenes / "masks" / name)) > 0
    return float(10 * np.log10(255**2 / np.square(result - truth)[hole].mean()))


def score(model: Path, scenes: Path, options: list[str], seeds: int) -> tuple[np.ndarray, float]:
    """Each scene's mean over the seeds, and the seconds for a photo."""
    names = sorted(file.name for file in (scenes / "images").iterdir())
    scores, seconds = [], 0.0
    with tempfile.TemporaryDirectory() as results:
        paths = [
            f"--model={model}",
            f"--image={scenes / 'images'}",
            f"--mask={scenes / 'masks'}",
            f"--output={results}",
        ]
        for seed in range(seeds):
            start = time.perf_counter()
            subprocess.run(["mcr_infer", *paths, f"--seed={seed}", *options], check=True, capture_output=True)
            seconds += time.perf_counter() - start
            scores.append([hole_psnr(scenes, Path(results), name) for name in names])
    return np.mean(scores, axis=0), seconds / seeds / len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("scenes", type=Path, help="a folder that `mcr_mini scenes` made")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--try", dest="trials", action="append", default=[], help="options, such as --try='--fast'")
    args = parser.parse_args()
    exact, exact_seconds = score(args.model, args.scenes, [], args.seeds)
    print(f"defaults: {exact.mean():.2f} dB in the hole, {exact_seconds:.3f} s for a photo", flush=True)
    for trial in args.trials:
        scores, seconds = score(args.model, args.scenes, trial.split(), args.seeds)
        change = scores - exact
        error = change.std(ddof=1) / len(change) ** 0.5
        print(
            f"{trial}: {change.mean():+.2f} dB, standard error {error:.2f}, {exact_seconds / seconds:.2f}x as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
