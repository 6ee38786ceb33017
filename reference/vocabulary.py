"""A small made-up vocabulary in the files that CLIP's tokenizer reads."""

import json
from pathlib import Path

START, END = "<|startoftext|>", "<|endoftext|>"
WORDS = "an empty street the wall all photo of lait café clock 's naïve grass glass 山 ... !!".split()  # noqa: SIM905


def byte_symbols() -> dict[int, str]:
    """The character that stands for each byte, in the order of their ids: printable bytes stand for themselves."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {byte: chr(byte) for byte in printable} | {byte: chr(256 + i) for i, byte in enumerate(others)}


def write_tokenizer(folder: Path, pad_token: str) -> None:
    symbols = byte_symbols()
    merges: dict[tuple[str, str], None] = {}
    for word in WORDS:
        joined, *rest = (symbols[byte] for byte in word.encode())
        rest[-1] += "</w>"
        for symbol in rest:
            merges[joined, symbol] = None
            joined += symbol
    tokens = [*symbols.values(), *(symbol + "</w>" for symbol in symbols.values()), *map("".join, merges), START, END]
    special = {"bos_token": START, "eos_token": END, "unk_token": END, "pad_token": pad_token}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(dict.fromkeys(tokens))}))
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges), encoding="utf-8")
    (folder / "special_tokens_map.json").write_text(json.dumps(special))
    config = special | {"model_max_length": 77, "tokenizer_class": "CLIPTokenizer", "do_lower_case": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
