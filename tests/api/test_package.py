"""The installed package, its archive and FetchContent, through the examples and away from the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from programs import BIN, MINI_BASE, ROOT, WEIGHTS, edit_json, in_namespaces, pixels, run, training_arguments

ENVIRONMENT = Path(os.environ["MCR_ENV"])
COMPILER = f"-DCMAKE_CXX_COMPILER={ENVIRONMENT}/bin/x86_64-conda-linux-gnu-g++"


def tool(name, *arguments, **options):
    return run(shutil.which(name), *arguments, **options)


def configure(examples, *definitions):
    tool("cmake", "-S", examples, "-B", examples / "build", "-G", "Ninja", COMPILER, *definitions)
    return examples / "build"


def build(folder):
    tool("cmake", "--build", folder, timeout=1800)
    return folder


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """CPack's archive, unpacked."""
    folder = tmp_path_factory.mktemp("package")
    tool("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", folder / "made")
    (archive,) = (folder / "made").glob("mcr-*.tar.gz")
    shutil.unpack_archive(archive, folder, filter="data")
    shutil.rmtree(folder / "made")
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def examples(prefix):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Werror"]
    return build(configure(prefix / "share/mcr/examples", *options))


@pytest.fixture(scope="module")
def files(model, scenes, tmp_path_factory):
    """A model, a photo and a mask outside the checkout, and what mcr_infer makes of them."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(model, folder / "model")
    edit_json(folder / "model/mcr.json", base=str(shutil.copytree(MINI_BASE, folder / "base")))
    inputs = [folder / "model", scenes / "images/00000.png", scenes / "masks/00000.png"]
    run("mcr_infer", "--model", inputs[0], "--image", inputs[1], "--mask", inputs[2], "--output", folder)
    return inputs, pixels(folder / "00000.png")


def test_the_readme_shows_the_first_example():
    assert f"```cpp\n{(ROOT / 'examples/remove_file.cpp').read_text()}```" in (ROOT / "README.md").read_text()


def test_the_archive_runs_without_the_checkout(prefix, examples, files, scenes, tmp_path):
    (model, photo, mask), expected = files
    (tmp_path / "lib").mkdir()
    script = f"""
        mount --bind {ENVIRONMENT}/lib {tmp_path}/lib; mount -t tmpfs none {ROOT}; cd {tmp_path}
        export LD_LIBRARY_PATH={tmp_path}/lib
        {prefix}/bin/mcr_infer --model {model} --image {photo} --mask {mask} --output .
        {examples}/remove_file {model} {photo} {mask} library.png
        {prefix}/bin/mcr_train "$@" base={model.parent}/base
    """
    in_namespaces(script, *training_arguments(scenes, tmp_path / "run"))
    assert all(np.array_equal(pixels(tmp_path / name), expected) for name in ("00000.png", "library.png"))
    assert (tmp_path / "run/model" / WEIGHTS).read_bytes() == (model / WEIGHTS).read_bytes()


def test_removing_in_memory(examples, files, tmp_path):
    inputs, expected = files
    shares = run(examples / "remove_mat", *inputs, tmp_path / "a.png", 600).split()
    assert (len(set(shares)), shares[-1]) == (22, "1")
    assert np.array_equal(pixels(tmp_path / "a.png"), expected)
    assert "too long" in run(examples / "remove_mat", *inputs, tmp_path / "b.png", 0, status=1)


def test_the_library_prints_nothing_about_bad_files(examples, files, tmp_path):
    (model, photo, mask), expected = files
    for suffix in ("png", "jpg", "webp", "tif", "bmp"):
        Image.open(photo).save(file := tmp_path / f"cut.{suffix}")
        os.truncate(file, file.stat().st_size * 2 // 3)
    data = photo.read_bytes()
    (tmp_path / "warned.png").write_bytes(data[:33] + b"\0\0\0\1gAMA?????" + data[33:])  # libpng would complain
    said = run(examples / "remove_many", model, mask, tmp_path / "out", *tmp_path.iterdir(), status=1)
    assert sorted(line.split(":")[0] for line in said.splitlines()) == ["done"] + ["failed"] * 5
    assert np.array_equal(pixels(tmp_path / "out/warned.png"), expected)


def test_the_library_cannot_print_exit_or_handle_signals_and_shows_only_its_api(prefix):
    def symbols(kind):
        listed = tool("x86_64-conda-linux-gnu-nm", "-DC", "--just-symbols", kind, prefix / "lib/libmcr.so")
        return {re.split(r"[(@\[]", line)[0] for line in listed.splitlines()}

    forbidden = {"exit", "_exit", "_Exit", "quick_exit", "signal", "sigaction", "stdout", "std::cout", "std::cerr"}
    assert symbols("--undefined-only") & (forbidden | {"printf", "puts"}) == set()
    headers = "".join(file.read_text() for file in (prefix / "include/mcr").iterdir())
    assert [name for name in symbols("--defined-only") if name.split("::")[-1] not in headers] == []


def test_masks_and_training(examples, prefix, files, scenes, tmp_path):
    (model, _, mask), _ = files
    run(examples / "perturb_mask", mask, tmp_path / "row.png")
    original, dilated, reshaped, _ = np.hsplit(pixels(tmp_path / "row.png"), 4)
    assert all((other >= original).all() and (other > original).any() for other in (dilated, reshaped))
    settings = training_arguments(scenes, tmp_path / "run")[3:]
    said = run(examples / "train", prefix / "share/mcr/configs/sdxl_mcr.yaml", *settings)
    assert [line.split()[0] for line in said.splitlines()] == ["1/4", "2/4", "3/4", "4/4", f"{tmp_path}/run/model"]
    assert (tmp_path / "run/model" / WEIGHTS).read_bytes() == (model / WEIGHTS).read_bytes()


@pytest.fixture
def fetching_app(tmp_path):
    """The examples' build, which fetches a repository of the working tree, so that what is not yet committed counts."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", f"--git-dir={tmp_path}/mcr.git"]
    subprocess.run([*git, "init", "--quiet", "--bare", "--initial-branch=main"], check=True)
    for command in (["add", "."], ["commit", "--quiet", "--message=All"]):
        subprocess.run([*git, f"--work-tree={ROOT}", *command], check=True, cwd=ROOT)
    options = [f"-DMCR_GIT_URL=file://{tmp_path}/mcr.git", f"-DCMAKE_PREFIX_PATH={ENVIRONMENT}"]
    quickly = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0"]
    return configure(shutil.copytree(ROOT / "examples", tmp_path / "app"), *options, *quickly)


def test_fetch_content_gives_an_app_the_headers_and_the_library_alone(fetching_app):
    tool("cmake", "--build", fetching_app, "--target", "CMakeFiles/remove_file.dir/remove_file.cpp.o")
    commands = tool("ninja", "-C", fetching_app, "-t", "commands").splitlines()
    (library,) = (line for line in commands if " -shared " in line)
    assert "src_api" in library
    assert any("-o remove_file " in line and "libmcr.so" in line for line in commands)
    assert not [line for line in commands if re.search("mcr-src/(tools|bench|tests)/", line)]


@pytest.mark.slow
def test_fetch_content_builds_an_app_that_removes(fetching_app, files, tmp_path):
    inputs, expected = files
    run(build(fetching_app) / "remove_file", *inputs, tmp_path / "a.png")
    assert np.abs(pixels(tmp_path / "a.png").astype(int) - expected).max() <= 1
