#!/usr/bin/env python3
"""Writes a safetensors file shaped like a small language model, with random BF16 weights."""

import argparse
import json
import math
import random
import struct
import sys
from pathlib import Path

WIDTH = 512
LAYERS = 12
VOCABULARY = 32000
BF16_SIZE = 2

# A BF16's high byte, with its sign kept and its exponent brought to between 2^-7 and 2^-3.
SMALL_WEIGHT = bytes(byte & 0x81 | 0x3C for byte in range(256))


def model_shapes() -> dict[str, list[int]]:
    layer = {
        "input_layernorm": [WIDTH],
        **{f"self_attn.{part}_proj": [WIDTH, WIDTH] for part in "qkvo"},
        "post_attention_layernorm": [WIDTH],
        "mlp.gate_proj": [4 * WIDTH, WIDTH],
        "mlp.up_proj": [4 * WIDTH, WIDTH],
        "mlp.down_proj": [WIDTH, 4 * WIDTH],
    }
    return {
        "model.embed_tokens.weight": [VOCABULARY, WIDTH],
        **{f"model.layers.{i}.{name}.weight": shape for i in range(LAYERS) for name, shape in layer.items()},
        "model.norm.weight": [WIDTH],
    }


def header_for(shapes: dict[str, list[int]]) -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, shape in shapes.items():
        begin, end = end, end + BF16_SIZE * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text


def write_checkpoint(path: Path) -> None:
    """Under another name until it is whole, so that an interrupted run leaves no broken checkpoint."""
    shapes = model_shapes()
    source = random.Random(0)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(header_for(shapes))
            for shape in shapes.values():
                weights = bytearray(source.randbytes(BF16_SIZE * math.prod(shape)))
                weights[1::2] = weights[1::2].translate(SMALL_WEIGHT)
                file.write(weights)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the file to write")
    path = parser.parse_args().path
    try:
        write_checkpoint(path)
    except OSError as error:
        sys.exit(f"{path}: cannot write: {error.strerror}")


if __name__ == "__main__":
    main()
