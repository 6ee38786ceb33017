"""Score mcr_infer's options against the truth, each beside the defaults on the same scenes and noise."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from commands import evaluate


def score(model: Path, scenes: Path, options: list[str], seeds: int) -> tuple[np.ndarray, float]:
    """Each scene's mean over the seeds, and the seconds for a photo."""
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
            scored = evaluate(f"--results={results}", *(f"--{part}={scenes / part}" for part in ("targets", "masks")))
            scores.append([picture["psnr_hole"] for picture in scored["results"][0]["pictures"]])
    return np.mean(scores, axis=0), seconds / seeds / len(scores[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("scenes", type=Path, help="a folder that `mcr_mini scenes` made")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--try", dest="trials", action="append", default=[], help="options, such as --try='--fast'")
    args = parser.parse_args()
    exact, exact_seconds = score(args.model, args.scenes, [], args.seeds)
    lines = [f"defaults: {exact.mean():.2f} dB in the hole, {exact_seconds:.3f} s for a photo"]
    for trial in args.trials:
        scores, seconds = score(args.model, args.scenes, trial.split(), args.seeds)
        change = scores - exact
        error = change.std(ddof=1) / len(change) ** 0.5
        gain = exact_seconds / seconds
        lines.append(f"{trial}: {change.mean():+.2f} dB, standard error {error:.2f}, {gain:.2f}x as fast")
    print(*lines, sep="\n")  # after mcr_eval's tables, and not among them


if __name__ == "__main__":
    main()
