"""Writes a fuzz target's first inputs and its dictionary. Usage: seeds.py TARGET FOLDER DICTIONARY"""

import json
import struct
import sys
from pathlib import Path

Start = tuple[list[bytes], list[str]]

JSON_WORDS = [
    "{}",
    "[]",
    '":',
    '","',
    "null",
    "-1",
    "1.5",
    "\\u001b",
    "\\u202e",
    "\\ud800",
    "\\udc00",
    "\\u0000",
    "1e9",
    '\\"',
    "[" * 32,
]
IMPOSTORS = [
    b"version https://git-lfs.github.com/spec/v1\n",
    b"<!DOCTYPE html>",
    b"Entry not found\n",
    b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46",
    b"PK\3\4\0\0\0\0",
    "{}\r\n".encode("utf-16"),
]


def checkpoint() -> Start:
    def entry(dtype: str, shape: list[int], *offsets: int) -> dict[str, object]:
        return {"dtype": dtype, "shape": shape, "data_offsets": offsets}

    files: list[tuple[dict[str, object], int]] = [
        ({}, 0),
        ({"a": entry("U8", [], 0, 1)}, 1),
        ({"__metadata__": {"format": "pt"}, "é\x1b": entry("F4", [2, 2], 0, 2)}, 2),
        ({"b": entry("F32", [2], 2, 10), "a": entry("BF16", [1], 0, 2), "c": entry("I64", [0, 9], 2, 2)}, 10),
        ({"fc.weight": entry("F8_E4M3", [1, 1], 0, 1), "fc.weight._scale": entry("F16", [], 1, 3)}, 3),
        # Each of these is just wrong.
        ({"a": entry("U8", [1], 0, 1), "b": entry("U8", [1], 0, 1)}, 2),
        ({"a": entry("U8", [1], 1, 2)}, 1),
        ({"a": entry("U8", [2**32, 2**32], 0, 0)}, 0),
    ]
    seeds = list(IMPOSTORS)
    for fields, size in files:
        header = json.dumps(fields, separators=(",", ":")).encode()
        seeds += [header + b"\0" + b"x" * size, struct.pack("<Q", len(header)) + header + b"x" * size]
    words = ['"__metadata__"', '"dtype"', '"shape"', '"data_offsets"', "F6_E2M3", "F64", "BOOL"]
    return seeds, [*JSON_WORDS, *words, "1," * 32, str(2**32), str(2**61), str(2**63 - 1)]


def index() -> Start:
    maps = [{}, {"a": "1"}, {"a": "./1", "b": "x/2", "c": "x/2"}, {"b": "x/.../..1"}, {"c": "../2"}]
    texts = [json.dumps({"weight_map": weight_map}) for weight_map in maps]
    texts += ['\ufeff{\r\n"metadata": {"total_size": 1},\r\n"weight_map": {"c": "2"}}\r\n', '{"error": "no"}']
    words = ['"weight_map"', "..", "../", "/..", "/../", "./", "//", "\\/", "\\u002e", "index.json"]
    return [*IMPOSTORS, *(text.encode() for text in texts)], [*JSON_WORDS, *words]


def cache_file() -> Start:
    """A recipe and damage, as in cache_file.c."""
    seeds = []
    for size, blocks, growth in [(0, 0, 0), (100, 0, 0), (0, 251, 0), (1, 255, 0), (9, 0, -1), (9, 0, 8)]:
        seeds.append(struct.pack("<HB7s12sh", size, blocks, b"\2\1\1\4\5\5\1", b"name", growth))
    seeds += [seeds[1] + struct.pack("<hBx", offset, 1) for offset in (0, 8, 12, 16, 24, 31, 4096, -1, -9)]
    return seeds, ["\0\0\0\0"]


def selector() -> Start:
    seeds = [b"", b"cuda:1", b"host:*;!opencl:gpu", b"level_zero:0.1, *.*", b"!*:cpu", b" * : fpga ;"]
    seeds += [b"Level-Zero:gpu:0,1,cpu", b"0,1", b"gpu:1,!cuda"]
    return seeds, ["host", "cuda", "level_zero", "cpu", "gpu", "acc", *"!:;,.*", str(2**32), str(2**64)]


def settings() -> Start:
    variables = {
        "MQY_SLOT_SIZE": "1.5 MiB",
        "MQY_DEVICE_SOFT_LIMIT": "16777215.5T",
        "MQY_PINNED_SOFT_LIMIT": "12.5%",
        "MQY_SYSTEM_SOFT_LIMIT": "8e9",
        "MQY_POOL_MAX_CACHED": "16777216T",
        "MQY_IO_THREADS": "'4'",
        "MQY_LOG": "Debug",
        "MQY_HOST_HANDLES": "on",
        "MQY_USE_COMPUTE_ENGINE": "-1",
        "MQY_USE_COPY_ENGINE": "1:3",
        "UR_L0_USE_COPY_ENGINE": "off",
        "MQY_USE_COPY_ENGINE_FOR_FILL": "2",
        "ONEAPI_DEVICE_SELECTOR": "cuda:0",
        "MQY_SLOT_SIZ": "1",
    }
    seeds = [f"{name}={value}".encode() for name, value in variables.items()]
    words = ["all", "true", "kb", "GiB", "31", "63", str(2**63), str(2**64 - 1)]
    return seeds, [*(f"\n{name}=" for name in variables), *words]


def sharing() -> Start:
    """Records that sharing.c seals, and starts of others."""

    def record(size: int, first_page: int, page_count: int) -> bytes:
        return struct.pack("<12xIQ32s16x3Q16x", page_count, first_page, b"cuda", size, 2 << 20, 2 << 20)

    seeds = [record(0, 0, 0), record(1, 0, 1), b"MQYSHARE\2\0\0\0", b"GET / HTTP/1.1"]
    seeds += [record(67 << 20, 0, 32) + record(67 << 20, 32, last) for last in (2, 0)]
    return seeds, ["MQYSHARE\1\0\0\0"]


def main(target: str, folder: str, dictionary: str) -> None:
    starts = {start.__name__: start for start in (checkpoint, index, cache_file, selector, settings, sharing)}
    seeds, words = starts[target]()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(folder, f"seed-{number}").write_bytes(seed)
    lines = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    Path(dictionary).write_text("".join(f'"{line}"\n' for line in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
