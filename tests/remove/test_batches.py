"""Folders of photos: pairing, skipping, reports, stopping and memory."""

import fcntl
import json
import os
import pty
import shutil
import signal
import subprocess
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageDraw

from programs import BIN, WEIGHTS, edit_json, in_background, infer, pixels, run, wait_until


@pytest.fixture
def batch(model, scenes, tmp_path):
    """Runs on copies of the scenes and the model, and gives each photo's status."""
    shutil.copytree(scenes, tmp_path, dirs_exist_ok=True)
    shutil.copytree(model, tmp_path / "model")

    def statuses(*options, status=0):
        folders = (tmp_path / name for name in ("model", "images", "masks", "out"))
        infer(*folders, "--report", tmp_path / "report.json", *options, status=status)
        return [photo["status"] for photo in json.loads((tmp_path / "report.json").read_text())["photos"]]

    return statuses


def test_only_what_has_changed_is_done_again(batch, tmp_path):
    assert batch() == ["done"] * 6
    first = {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in (tmp_path / "out").glob("*.png")}
    (tmp_path / "images/00000.png").touch()
    assert batch() == ["skipped"] * 6
    assert first == {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in first}

    shutil.copy2(tmp_path / "targets/00001.png", tmp_path / "images/00001.png")
    shutil.copy2(tmp_path / "masks/00000.png", tmp_path / "masks/00002.png")
    (tmp_path / "out/00003.png").unlink()
    os.truncate(tmp_path / "out/00004.png", 100)
    assert batch() == ["skipped", "done", "done", "done", "done", "skipped"]
    assert batch("--device=cpu") == ["skipped"] * 6
    assert batch("--redo") == ["done"] * 6


def test_each_setting_that_shapes_the_result_counts(batch, tmp_path):
    for file in sorted((tmp_path / "images").iterdir())[1:]:
        file.unlink()
    settings = ["--seed=1", "--steps=2", "--grow=3", "--invert", "--size=32", "--sampler=ddim", "--reuse=1", "--fast"]
    settings += ["--control-scale=0.5", "--hole-value=1", "--precision=bf16", "--guidance=2"]
    batch()
    for count in range(1, len(settings) + 1):
        assert batch(*settings[:count]) == ["done"], settings[count - 1]
    edit_json(tmp_path / "model/mcr.json", size=48)
    assert batch(*settings) == ["done"]


def test_the_settings_beside_a_single_file_count(batch, tmp_path):
    arguments = (tmp_path / "model" / WEIGHTS, tmp_path / "images", tmp_path / "masks", tmp_path / "out")
    infer(*arguments)
    assert "6 skipped" in infer(*arguments)
    edit_json(tmp_path / "model/mcr.json", hole_value=1)
    assert "6 done" in infer(*arguments)


def test_the_report_tells_what_became_of_each_photo(batch, tmp_path):
    (tmp_path / "images/00001.png").write_text("")
    (tmp_path / "masks/00002.png").unlink()
    for part in ("images", "masks"):  # a name with a quote, in Latin-1
        (tmp_path / part / "00005.png").rename(tmp_path / part / os.fsdecode(b'z"\xe9.png'))
    assert batch(status=1) == ["done", "failed", "failed", "done", "done", "done"]
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["done"], report["failed"], report["skipped"], report["pending"]) == (4, 2, 0, 0)
    assert report["photos"][1]["error"].endswith("00001.png: the file is empty")
    assert report["photos"][5]["result"] == f'{tmp_path}/out/z"\ufffd.png'
    assert batch(status=1) == ["skipped", "failed", "failed", "skipped", "skipped", "skipped"]


@pytest.mark.parametrize("name", ["model/config.json", "images/00000.png", "out/00000.png", "images"])
def test_the_report_overwrites_nothing_else(model, batch, tmp_path, name):
    arguments = (tmp_path / "images", tmp_path / "masks", tmp_path / "out", "--report", tmp_path / name)
    assert "not a report" in infer(model, *arguments, status=2)


def test_names_pair_as_people_have_them(batch, tmp_path):
    (tmp_path / "images/00000.png").rename(tmp_path / "images/Été.PNG")
    (tmp_path / "masks/00000.png").rename(tmp_path / "masks" / unicodedata.normalize("NFD", "éTÉ_Mask.png"))
    for number, source in enumerate(("00001", "00002")):
        shutil.copy(tmp_path / f"masks/{source}.png", tmp_path / f"masks/00001_mask00{number}.png")
    (tmp_path / "masks/00001.png").unlink()
    for litter in (".DS_Store", "Thumbs.db", "._00002.png", "@eaDir/00002.png/small.jpg", ".thumbnails/a.png"):
        (tmp_path / "images" / litter).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "images" / litter).write_text("litter")
    assert batch() == ["done"] * 7
    assert (tmp_path / "out/Été.PNG").exists()
    assert not np.array_equal(*(pixels(tmp_path / f"out/00001_mask00{number}.png") for number in range(2)))


def test_what_a_killed_run_left_is_cleared_and_a_live_ones_is_not(batch, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.partial-1-dead").write_text("half")
    with (tmp_path / "out/.partial-2-live").open("w") as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        batch()
    assert [file.name for file in (tmp_path / "out").glob(".partial*")] == [".partial-2-live"]


def many(scenes, folder, count):
    folder.mkdir()
    for i in range(count):
        shutil.copy(scenes / "images/00000.png", folder / f"{i:04}.png")
    return ["--image", folder, "--mask", scenes / "masks/00000.png", "--output", folder.parent / "out"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_goes_on(model, scenes, tmp_path, stop):
    arguments = ["--model", model, *many(scenes, tmp_path / "in", 150), "--steps=3", "--report", tmp_path / "r.json"]
    with in_background("mcr_infer", *arguments) as process:
        wait_until((tmp_path / "out/.mcr-done").exists)
        process.send_signal(stop)
        assert process.wait(60) == (1 if stop == signal.SIGINT else -stop)
    written = len(list((tmp_path / "out").glob("*.png")))
    run("mcr_infer", *arguments)
    skipped = json.loads((tmp_path / "r.json").read_text())["skipped"]
    assert skipped == written < 150 if stop == signal.SIGINT else skipped <= written < 150
    assert all(pixels(file).shape == (64, 64, 3) for file in (tmp_path / "out").glob("*.png"))
    assert len(list((tmp_path / "out").iterdir())) == 151


def test_a_terminal_gets_a_progress_bar(model, scenes, tmp_path):
    reader, terminal = pty.openpty()
    command = [BIN / "mcr_infer", "--model", model, *many(scenes, tmp_path / "in", 3), "--steps=3"]
    subprocess.run(command, stdout=terminal, check=True, timeout=60)
    os.close(terminal)
    shown = os.read(reader, 1 << 16)
    assert b"0/3 photos" in shown
    assert b"[================] 3/3 photos" in shown


def peak_megabytes(*arguments):
    said = run(shutil.which("time"), "--format=%M", BIN / "mcr_infer", *arguments, "--steps=1")
    return int(said.split()[-1]) / 1024


def disc(size):
    mask = Image.new("1", size)
    ImageDraw.Draw(mask).circle((size[0] // 2, size[1] // 2), min(size) // 8, fill=1)
    return mask


def test_memory_levels_off_over_a_thousand_photos(model, tmp_path):
    peaks = []
    sizes = np.random.default_rng(0).integers(40, 500, (1000, 2)).tolist()
    (tmp_path / "in").mkdir()
    for part in (range(200), range(200, 1000)):
        for i in part:
            Image.new("RGB", sizes[i], "teal").save(tmp_path / f"in/{i}.jpg")
            disc(sizes[i]).save(tmp_path / f"in/{i}_mask.png")
        folders = ["--image", tmp_path / "in", "--mask", tmp_path / "in", "--output", tmp_path / "out"]
        peaks.append(peak_megabytes("--model", model, *folders, "--size=32", "--redo"))
    assert peaks[1] < peaks[0] + 100  # all these photos' pixels take 220 MB, and their masks as much again


def test_a_hundred_megapixels_take_under_two_gigabytes(model, tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    exif = Image.Exif()
    exif[0x112] = 6
    photo = Image.new("RGB", (12000, 8400), "teal")
    photo.paste("red", (5800, 4000, 6200, 4400))
    photo.save(tmp_path / "a.jpg", exif=exif)
    disc((2100, 3000)).save(tmp_path / "mask.png")
    files = ["--image", tmp_path / "a.jpg", "--mask", tmp_path / "mask.png", "--output", tmp_path / "out"]
    assert peak_megabytes("--model", model, *files) < 2000
    result = Image.open(tmp_path / "out/a.jpg")
    assert result.size == photo.size
    assert result.getpixel((6000, 4200)) != pytest.approx((255, 0, 0), abs=60)
