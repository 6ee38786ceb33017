"""A run survives being stopped, and is never overwritten."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from programs import BIN, ROOT, metrics, pixels, run, same_tensors, train, training_arguments, weights


def test_a_longer_run_continues_exactly(scenes, trained, tmp_path):
    train(scenes, tmp_path, "train.steps=2")
    assert "continuing" in train(scenes, tmp_path)
    assert same_tensors(weights(tmp_path), weights(trained))
    assert metrics(tmp_path) == metrics(trained)


def test_a_cut_off_checkpoint_is_named_and_the_one_before_is_used(scenes, trained, tmp_path):
    train(scenes, tmp_path, "train.steps=3", "train.checkpoint_every=1")
    older, newer = sorted((tmp_path / "checkpoints").iterdir())
    os.truncate(newer, 100_000)
    said = train(scenes, tmp_path)
    assert newer.name in said
    assert f"continuing from {older}" in said
    assert same_tensors(weights(tmp_path), weights(trained))
    assert metrics(tmp_path) == metrics(trained)


def blocked_signals(pid):
    return int(re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_second_run_is_kept_out(scenes, tmp_path, stop):
    command = [
        BIN / "mcr_train",
        *training_arguments(scenes, tmp_path, "train.steps=100000", "train.checkpoint_every=100000"),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("step 1/" in line for line in process.stderr)
            # A handler that interrupts oneDNN corrupts the heap, so no thread that computes may take the signal.
            assert blocked_signals(process.pid) >> (stop - 1) & 1
            assert "another run" in train(scenes, tmp_path, status=2)
        finally:
            process.send_signal(stop)
        assert "stopped and saved" in process.stderr.read()
    assert [file.name for file in (tmp_path / "checkpoints").iterdir()] == [
        f"step-{metrics(tmp_path)[-1]['step']:08}.safetensors"
    ]


def test_other_settings_do_not_touch_a_run(scenes, trained, tmp_path):
    output = shutil.copytree(trained, tmp_path / "run")
    assert "mcr.lambda was 2.0 and is now 1.0" in train(scenes, output, "mcr.lambda=1", "train.steps=6", status=2)
    shutil.rmtree(output / "checkpoints")
    assert "holds a model" in train(scenes, output, status=2)
    assert same_tensors(weights(output), weights(trained))


def test_the_resolved_config_repeats_the_run(trained, tmp_path):
    run("mcr_train", "--config", trained / "resolved_config.yaml", "--set", f"output={tmp_path}")
    assert same_tensors(weights(tmp_path), weights(trained))


@pytest.mark.parametrize("saved", sorted((ROOT / "tests/saved").iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_saved_still_opens(saved, tmp_path):
    """Each folder holds a run as that format wrote it. They are never made again."""
    folder = shutil.copytree(saved, tmp_path / "copy")
    run("mcr_infer", "--model=run/model", "--image=photos/scene.png", "--mask=mask.png", "--output=out", cwd=folder)
    assert abs(pixels(folder / "out/scene.png").astype(int) - pixels(saved / "result.png")).max() <= 2

    shutil.rmtree(folder / "run/model")
    run("mcr_train", "--config=run/resolved_config.yaml", cwd=folder)
    assert same_tensors(weights(folder / "run"), weights(saved / "run"))
    run("mcr_train", "--config=run/resolved_config.yaml", "--set=train.steps=4", cwd=folder)
    expected = metrics(saved)
    assert [line["loss"] for line in metrics(folder / "run")] == pytest.approx(
        [line["loss"] for line in expected], rel=1e-3
    )
