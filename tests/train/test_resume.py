"""A run survives being stopped, and is never overwritten."""

import math
import os
import random
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from programs import (
    BIN,
    MINI_BASE,
    ROOT,
    WEIGHTS,
    in_namespaces,
    metrics,
    pixels,
    run,
    same_tensors,
    started,
    steps_done,
    train,
    training_arguments,
    wait_until,
    weights,
)


def test_a_longer_run_continues_exactly(scenes, trained, tmp_path):
    train(scenes, tmp_path, "train.steps=2")
    assert "continuing" in train(scenes, tmp_path)
    assert same_tensors(weights(tmp_path), weights(trained))
    assert metrics(tmp_path) == metrics(trained)


def overwrite(file, offset, data):
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)


DAMAGE = {
    "cut off": lambda file: os.truncate(file, 100_000),
    "emptied": lambda file: os.truncate(file, 0),
    "a block of zeros": lambda file: overwrite(file, file.stat().st_size // 2, bytes(4096)),
    "its config": lambda file: overwrite(file, file.read_bytes().index(b"0.999"), b"0.998"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(scenes, trained, tmp_path, damage):
    train(scenes, tmp_path, "train.steps=3", "train.checkpoint_every=1")
    older, newer = sorted((tmp_path / "checkpoints").iterdir())
    DAMAGE[damage](newer)
    said = train(scenes, tmp_path)
    assert newer.name in said
    assert f"continuing from {older}" in said
    assert older.exists()
    assert same_tensors(weights(tmp_path), weights(trained))
    assert metrics(tmp_path) == metrics(trained)


def test_a_later_releases_checkpoint_is_left_alone(scenes, trained, tmp_path):
    output = shutil.copytree(trained, tmp_path / "run")
    (file,) = (output / "checkpoints").iterdir()
    file.write_bytes(file.read_bytes().replace(b'"mcr_checkpoint":"2"', b'"mcr_checkpoint":"9"'))
    assert "has format 9" in train(scenes, output, status=2)
    assert file.exists()


@pytest.mark.parametrize("how", [[], ["train.save_in_background=true", "--nproc=2"]], ids=["alone", "two ranks"])
def test_killing_at_random_moments_changes_nothing(scenes, tmp_path, how):
    settings = ["train.steps=30", "train.checkpoint_every=1", "train.keep_checkpoints=1", "train.ema_decay=0.9"]
    settings += ["validation.hold_out=1", "validation.every=5", "validation.steps=2", *how]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(scenes, whole, *settings)
    chance = random.Random(0)
    for step in range(0, 30, 5):
        with started(scenes, broken, *settings):
            wait_until(lambda step=step: steps_done(broken) >= step)
            time.sleep(chance.uniform(0, 0.25))
    assert "continuing" in train(scenes, broken, *settings)
    assert same_tensors(weights(broken), weights(whole))
    assert metrics(broken) == metrics(whole)
    assert metrics(broken, "validation.jsonl") == metrics(whole, "validation.jsonl")
    assert not list(broken.glob("*/**/.partial*"))


@pytest.mark.parametrize("background", ["false", "true"])
def test_a_full_disk_costs_no_checkpoint(scenes, trained, tmp_path, background):
    (checkpoint,) = (trained / "checkpoints").iterdir()
    disk = tmp_path / "disk"
    settings = ["train.checkpoint_every=2", "train.keep_checkpoints=1", f"train.save_in_background={background}"]
    script = f"""
        mkdir {disk}; mount -t tmpfs -o size={checkpoint.stat().st_size * 3 // 2} none {disk}
        "$@" || echo "status $?"; ls -A {disk}/checkpoints
        mount -o remount,size=1g {disk}; "$@"; cp -r {disk} {tmp_path}/run"""
    said = in_namespaces(script, BIN / "mcr_train", *training_arguments(scenes, disk, *settings))
    assert re.search(r"step-00000004.safetensors was not written.*No space left", said)
    assert said.count("checkpoints will need") == 1
    assert "status 1\nstep-00000002.safetensors\n" in said
    assert same_tensors(weights(tmp_path / "run"), weights(trained))


def test_steps_that_are_not_finite_are_logged_and_stop_the_run(scenes, tmp_path):
    base = shutil.copytree(MINI_BASE, tmp_path / "base")
    tensors = load_file(base / "unet" / WEIGHTS)
    save_file(tensors | {"conv_out.bias": tensors["conv_out.bias"] * math.nan}, base / "unet" / WEIGHTS)
    said = train(scenes, tmp_path / "run", f"base={base}", "train.steps=100", "--nproc=2", status=1)
    assert said.count("step 7 is skipped") == said.count("20 steps in a row") == 1
    assert [line["skipped"] for line in metrics(tmp_path / "run")] == [True] * 20


def test_running_out_of_memory_names_a_setting(scenes, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))

    settings = ["data.width=256", "train.batch_size=48", "train.steps=1", "mcr.branches=together"]
    said = train(scenes, tmp_path, *settings, status=1, preexec_fn=limit, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert "out of memory" in said
    assert "train.recompute" in said


def blocked_signals(pid):
    return int(re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16)


@pytest.mark.parametrize(
    ("stop", "ranks"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGINT, 2), (signal.SIGHUP, 2)]
)
def test_a_signal_saves_and_a_second_run_is_kept_out(scenes, tmp_path, stop, ranks):
    with started(
        scenes, tmp_path, "train.steps=100000", "train.checkpoint_every=100000", f"--nproc={ranks}"
    ) as process:
        wait_until(lambda: steps_done(tmp_path))
        # A handler that interrupts oneDNN corrupts the heap, so no thread that computes may take the signal.
        assert blocked_signals(process.pid) >> (stop - 1) & 1
        assert "another run" in train(scenes, tmp_path, status=2)
        # As `timeout` does, and as a terminal does that also ends the reader of the messages.
        process.stdout.close()
        process.send_signal(stop)
        os.killpg(process.pid, stop)
        assert process.wait(60) == 1
    assert [file.name for file in (tmp_path / "checkpoints").iterdir()] == [
        f"step-{steps_done(tmp_path):08}.safetensors"
    ]
    assert weights(tmp_path)


def test_other_settings_do_not_touch_a_run(scenes, trained, tmp_path):
    output = shutil.copytree(trained, tmp_path / "run")
    assert "mcr.lambda was 2.0 and is now 1.0" in train(scenes, output, "mcr.lambda=1", "train.steps=6", status=2)
    said = train(scenes, output, "train.batch_size=3", "validation.hold_out=1", status=2)
    assert "train.batch_size was 2 and is now 3; validation.hold_out was 0" in said
    shutil.rmtree(output / "checkpoints")
    assert "holds a model" in train(scenes, output, status=2)
    assert same_tensors(weights(output), weights(trained))


def test_data_that_has_moved_is_the_same_data(scenes, trained, tmp_path):
    train(shutil.copytree(scenes, tmp_path / "old"), tmp_path / "run", "train.steps=2")
    assert "data.images was" in train(scenes, tmp_path / "run", status=2)
    (tmp_path / "old/images/00000.png").unlink()
    assert "data.images was" in train((tmp_path / "old").rename(tmp_path / "fewer"), tmp_path / "run", status=2)
    train(scenes, tmp_path / "run")
    assert same_tensors(weights(tmp_path / "run"), weights(trained))


def test_a_run_that_ends_diverged_has_failed(scenes, tmp_path):
    said = train(scenes, tmp_path, "train.learning_rate=1", "train.weight_decay=1e6", "train.steps=19", status=1)
    assert "steps in a row were not finite" in said
    assert not (tmp_path / "model").exists()


def test_the_resolved_config_repeats_the_run(trained, tmp_path):
    run("mcr_train", "--config", trained / "resolved_config.yaml", "--set", f"output={tmp_path}")
    assert same_tensors(weights(tmp_path), weights(trained))


@pytest.mark.parametrize("saved", sorted((ROOT / "tests/saved").glob("format-*")), ids=lambda folder: folder.name)
def test_what_a_release_saved_still_opens(saved, tmp_path):
    """Each folder holds a run as that format wrote it. They are never made again."""
    folder = shutil.copytree(saved, tmp_path / "copy")
    run("mcr_infer", "--model=run/model", "--image=photos/scene.png", "--mask=mask.png", "--output=out", cwd=folder)
    assert abs(pixels(folder / "out/scene.png").astype(int) - pixels(saved / "result.png")).max() <= 2

    shutil.rmtree(folder / "run/model")
    said = run("mcr_train", "--config=run/resolved_config.yaml", "--set=data.invert_masks=true", cwd=folder, status=2)
    assert "data.invert_masks was false" in said
    run("mcr_train", "--config=run/resolved_config.yaml", cwd=folder)
    assert same_tensors(weights(folder / "run"), weights(saved / "run"))
    run("mcr_train", "--config=run/resolved_config.yaml", "--set=train.steps=4", cwd=folder)
    expected = metrics(saved)
    assert [line["loss"] for line in metrics(folder / "run")] == pytest.approx(
        [line["loss"] for line in expected], rel=1e-3
    )
