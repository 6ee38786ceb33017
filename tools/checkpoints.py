"""What the converters share."""

import argparse
import contextlib
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch


def read_checkpoint(file: Path) -> dict[str, torch.Tensor]:
    """The named tensors in a PyTorch file. No code in it runs."""
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        sys.exit(f"{file}: holds something other than tensors, and is not loaded, since that could run code")
    except Exception as error:  # torch reports a damaged file with many kinds of exception
        sys.exit(f"{file}: cannot be read as a PyTorch checkpoint: {error}")
    return {
        name: value.clone().contiguous()
        for name, value in (state.items() if isinstance(state, dict) else ())
        if isinstance(name, str) and isinstance(value, torch.Tensor)
    }


@contextlib.contextmanager
def new_folder(folder: Path, parser: argparse.ArgumentParser) -> Iterator[Path]:
    """A place to write, which becomes `folder` if all goes well."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        parser.error(f"{folder}: already exists")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()
        yield draft
        draft.rename(folder)
