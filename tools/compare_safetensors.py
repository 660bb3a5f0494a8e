#!/usr/bin/env python3
"""Compares what Memquay loads from a checkpoint with the safetensors library and PyTorch, bit for bit."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
CONVERTED = {*TYPES.values(), torch.float64, torch.float8_e4m3fn, torch.float8_e5m2}


def raw_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).view(torch.uint8)


def same_bits(ours: torch.Tensor, theirs: torch.Tensor, nans_may_differ: bool) -> bool:
    if ours.dtype != theirs.dtype or ours.shape != theirs.shape:
        return False
    if nans_may_differ:
        if not torch.equal(ours.isnan(), theirs.isnan()):
            return False
        ours, theirs = ours[~ours.isnan()], theirs[~theirs.isnan()]
    return bool(torch.equal(raw_bytes(ours), raw_bytes(theirs)))


def metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "pt") as file:
        return dict(file.metadata() or {})


def compare_bits(build: Path, selector: str, checkpoint: Path, folder: Path) -> None:
    """Memquay saves what it has on the device, and PyTorch converts the original for itself."""
    original = load_file(checkpoint)
    saved = folder / "saved.safetensors"
    for name in [None, *TYPES]:
        command = [
            f"{build}/bin/memquay",
            "load",
            str(checkpoint),
            "--device",
            selector,
            "--save",
            str(saved),
        ]
        subprocess.run([*command, *(["--dtype", name] if name else [])], check=True, capture_output=True)
        ours = load_file(saved)
        if ours.keys() != original.keys() or metadata(saved) != metadata(checkpoint):
            sys.exit(f"{checkpoint}: the names or the metadata differ")
        for key, tensor in original.items():
            converts = name is not None and tensor.dtype in CONVERTED
            if not same_bits(ours[key], tensor.to(TYPES[name]) if name and converts else tensor, converts):
                sys.exit(f"{checkpoint}: tensor {key!r} differs, {name or 'as is'}")
        print(f"{name or 'as is':6} {len(ours)} tensors are equal, bit for bit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="+", type=Path, help=".safetensors files to compare bit for bit")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build/release")
    parser.add_argument("--device", default="cuda:0", help="where the checkpoints are loaded")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for checkpoint in given.checkpoints:
            compare_bits(given.build, given.device, checkpoint, Path(folder))


if __name__ == "__main__":
    main()
