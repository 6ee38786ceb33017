"""Time mcr_eval beside the standard tools, as whole processes on one thread, at two numbers of pictures."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from skimage import data

from commands import call, markdown

ROOT = Path(__file__).resolve().parent.parent
COUNTS = {"psnr,ssim": (4, 40), "lpips": (4, 40), "fid": (4, 40), "cmmd": (1, 3)}


def write_pairs(folder: Path, count: int) -> None:
    """A photo of 512 px, shifted differently for each pair, and its blurred copy."""
    for part in ("targets", "results"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for index in range(count):
        target = Image.fromarray(np.roll(data.astronaut(), 11 * index, axis=1))
        target.save(folder / f"targets/{index}.png", compress_level=1)
        target.filter(ImageFilter.GaussianBlur(2)).save(folder / f"results/{index}.png", compress_level=1)


def cost(*command: object) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    words = ["time", "--format=%U %S %M", *map(str, command)]
    said = subprocess.run(words, check=True, capture_output=True, text=True).stderr
    user, system, kibibytes = map(float, said.split()[-3:])
    return user + system, kibibytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COUNTS, action="append")
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        published, converted = Path(scratch, "published"), Path(scratch, "converted")
        clip = "full" if "cmmd" in (args.only or COUNTS) else "tiny"
        call(sys.executable, ROOT / "reference/metric_weights.py", published, f"--clip={clip}")
        converter = [sys.executable, ROOT / "tools/convert_metrics.py", "lpips", "fid", "cmmd"]
        call(*converter, f"--source={published}", f"--output={converted}")
        ours = ["mcr_eval", "--device=cpu", f"--weights={converted}"]
        theirs = [sys.executable, ROOT / "reference/standard_scores.py", f"--weights={published}"]
        for metrics in args.only or COUNTS:
            for count in COUNTS[metrics]:
                folder = Path(scratch, str(count))
                write_pairs(folder, count)
                options = [f"--results={folder}/results", f"--targets={folder}/targets", f"--metrics={metrics}"]
                costs = cost(*ours, *options), cost(*theirs, *options)
                rows.append([metrics, str(count), *(f"{seconds:.1f} s, {memory:.0f} MiB" for seconds, memory in costs)])
                print(*rows[-1], file=sys.stderr)
    print(markdown(["Metrics", "Pairs", "mcr_eval", "The standard tools"], rows), end="")


if __name__ == "__main__":
    main()
