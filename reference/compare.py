"""Time MCR and diffusers on the same work, by turns, and print the ratios as a table."""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

Line = dict[str, Any]
PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]
INEXACT = {"train": ["--sample-one"], "infer": ["--fast"]}
HEADINGS = ["Work", "Peer", "MCR, s", "Peer, s", "Ratio", "Peak GiB, MCR / peer", "MCR's share of the product rate"]


def measure(command: list[str]) -> Line:
    """Each in a process of its own, so that the peaks are its own."""
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    print(said, file=sys.stderr, flush=True)
    line: Line = json.loads(said)
    return line


def medians(commands: list[list[str]], rounds: int) -> list[Line]:
    lines = [[measure(command) for command in commands] for _ in range(rounds)]
    return [
        runs[0] | {"seconds": statistics.median(run["seconds"] for run in runs)} for runs in zip(*lines, strict=True)
    ]


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(job: str, prompted: bool, mode: str, args: argparse.Namespace) -> None:
    work = [job, *(f"--{key}={getattr(args, key)}" for key in ("device", "shape", "size", "batch", "runs"))]
    work += ["--prompted"] * prompted
    # The tuned peer has its latents cached, and the stock one runs the VAE.
    ours = [args.bench, *work, *["--cached"] * (job == "train" and mode == "tuned")]
    savings: list[list[str]] = [[]]
    if args.inexact:
        savings += [INEXACT[job], *[[*INEXACT[job], "--precision=fp8"]] * args.fp8]
    *own, peer = medians(
        [*(ours + saving for saving in savings), [*PEER, *work, f"--mode={mode}", "--regional"]], args.rounds
    )
    for saving, line in zip(savings, own, strict=True):
        rate = line["machine_tflops"]
        print_row(
            [
                " ".join([job, *["--prompted"] * prompted, *saving]),
                mode,
                f"{line['seconds']:.3g}",
                f"{peer['seconds']:.3g}",
                f"{peer['seconds'] / line['seconds']:.2f}",
                f"{line['peak_gib']:.1f} / {peer['peak_gib']:.1f}",
                f"{line['tflop'] / line['seconds'] / rate:.0%} of {rate:.3g} TFLOP/s",
            ]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", default="mcr_bench", help="the program")
    parser.add_argument("--jobs", nargs="+", choices=list(INEXACT), default=list(INEXACT))
    parser.add_argument("--modes", nargs="+", choices=("stock", "tuned"), default=["stock", "tuned"])
    parser.add_argument("--prompts", nargs="+", choices=("without", "with"), default=["without", "with"])
    parser.add_argument("--inexact", action="store_true", help="also with --fast, and with one sampled perturbation")
    parser.add_argument("--fp8", action="store_true", help="with --inexact, also those in fp8")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--shape", choices=("tiny", "slim", "full"), default="slim")
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--batch", type=int, default=1, help="images per training step")
    parser.add_argument("--runs", type=int, default=2, help="timed runs in each process, after a warm-up")
    parser.add_argument("--rounds", type=int, default=1, help="processes for each figure")
    args = parser.parse_args()
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    for mode, prompt, job in itertools.product(args.modes, args.prompts, args.jobs):
        compare(job, prompt == "with", mode, args)


if __name__ == "__main__":
    main()
