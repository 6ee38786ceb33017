"""The demo, the mini base's recipe and the benchmark, each at its smallest."""

import json
import re
import subprocess
import sys

import pytest
from diffusers import AutoencoderKL, UNet2DConditionModel

from programs import BIN, MINI_BASE, ROOT, metrics, pixels, run


def test_the_demo_removes_objects(tmp_path):
    said = run(ROOT / "tools/demo.sh", BIN, tmp_path, "train.steps=60")
    # Left in place, the objects score 7 dB.
    assert float(re.search(r"([\d.]+) dB", said)[1]) > 18
    assert pixels(tmp_path / "sheet.png").ndim == 3


def test_the_mini_bases_recipe_learns_and_loads_in_diffusers(tmp_path):
    run(ROOT / "tools/make_mini_base.sh", BIN, tmp_path, "train.steps=30", "train.batch_size=4", "train.warmup_steps=0")
    for part, kind in (("vae", AutoencoderKL), ("unet", UNet2DConditionModel)):
        _, report = kind.from_pretrained(tmp_path / "base" / part, output_loading_info=True)
        assert not any(report.values()), report
        losses = [line["loss"] for line in metrics(tmp_path / part)]
        assert sum(losses[-5:]) < 0.8 * sum(losses[:5])


def test_the_mini_base_is_under_10_mb():
    assert sum(file.stat().st_size for file in MINI_BASE.rglob("*")) < 10e6


@pytest.mark.parametrize("job", ["train", "infer"])
def test_the_benchmark_reports(job):
    result = json.loads(run("mcr_bench", job, "--shape=tiny", "--size=64", "--steps=2", "--runs=1", "--prompted"))
    assert (result["job"], result["size"], result["prompted"]) == (job, 64, True)
    assert result["seconds"] > 0


def test_the_comparison_gives_the_ratio_of_its_times():
    options = ["--shape=tiny", "--size=64", "--runs=1", "--modes=stock", "--prompts=with", "--jobs=train", "--inexact"]
    command = [sys.executable, ROOT / "reference/compare.py", f"--bench={BIN / 'mcr_bench'}", *options]
    rows = [row.split(" | ") for row in subprocess.check_output(command, text=True).splitlines()[2:]]
    assert [row[0] for row in rows] == ["| train --prompted", "| train --prompted --sample-one"]
    for row in rows:
        assert float(row[4]) == pytest.approx(float(row[3]) / float(row[2]), rel=0.03)


def test_the_operations_benchmark_reports():
    lines = list(map(json.loads, run("mcr_bench", "ops", "--size=32", "--batch=1", "--runs=1").splitlines()))
    assert {line["operation"] for line in lines} == {"group_norm", "convolve", "add_bias", "add_layer_norm", "geglu"}
    assert all(line[f"{side}_with_backward_ms"] > 0 for line in lines for side in ("ours", "plain"))


def test_the_bridge_benchmark_reports():
    said = run("mcr_bench", "bridge", "--shape=tiny", "--size=32", "--steps=4", "--runs=1")
    results = {(line["work"], line["guided"]): line["seconds"] for line in map(json.loads, said.splitlines())}
    assert results.keys() == {(work, guided) for work in ("train", "sample") for guided in (False, True)}
    assert min(results.values()) > 0


def test_the_data_benchmark_reports(scenes, tmp_path):
    settings = [f"data.images={scenes}", "data.width=64", f"output={tmp_path}"]
    said = run("mcr_bench", "data", f"--config={ROOT}/configs/sdxl_mcr.yaml", "--set", *settings)
    result = json.loads(said.splitlines()[-1])
    assert (result["layout"], result["photos"]) == ("folders", 6)
    assert result["photos_per_core_second"] > 0


def test_the_docs_list_every_config_key(trained, scenes, tmp_path):
    docs = (ROOT / "docs/config.md").read_text()
    docs += "".join(docs.replace("STAGE", stage) for stage in ("texture", "structure", "guidance"))
    settings = [f"data.images={scenes}", f"output={tmp_path}", "train.steps=1", "stage=structure", "train.device=cpu"]
    run("gsg_train", "--config=gsg_cpu", "--set", *settings)
    for output in (trained, tmp_path):
        section = ""
        for line in (output / "resolved_config.yaml").read_text().splitlines():
            key, _, value = line.partition(":")
            if not value:
                section = key + "."
            else:
                assert f"`{section * key.startswith(' ')}{key.strip()}`" in docs
