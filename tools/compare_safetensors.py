#!/usr/bin/env python3
"""Compares Memquay with the safetensors library and PyTorch: the bits of a checkpoint, and the load rate."""

from __future__ import annotations

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
CONVERTED = {*TYPES.values(), torch.float64, torch.float8_e4m3fn, torch.float8_e5m2}
Tensors = dict[str, torch.Tensor]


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


class Memquay:
    """The few calls that a load needs. Descriptors are passed as arrays of 64-bit words."""

    def __init__(self, build: Path, selector: str) -> None:
        self.library = ctypes.CDLL(str(build / "lib/libmemquay-checkpoint.so"))
        self.library.mqy_last_error.restype = ctypes.c_char_p
        self.device = ctypes.c_void_p()
        count = ctypes.c_size_t()
        self.call("device_list", selector.encode(), ctypes.byref(self.device), 1, ctypes.byref(count))

    def call(self, name: str, *arguments: object) -> None:
        wide = [ctypes.c_uint64(value) if isinstance(value, int) else value for value in arguments]
        if getattr(self.library, f"mqy_{name}")(*wide) != 0:
            sys.exit(self.library.mqy_last_error().decode(errors="replace"))

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        created = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(created))
        return created

    def release(self, kind: str, handle: ctypes.c_void_p) -> None:
        getattr(self.library, f"mqy_{kind}_release")(handle)

    def open_context(self) -> ctypes.c_void_p:
        return self.create("context_create", (ctypes.c_uint64 * 3)(24, ctypes.addressof(self.device), 1))

    def time_load(self, path: Path, tensors: Tensors, check: bool) -> float:
        """A new context has an empty pool, so the time includes every allocation."""
        context = self.open_context()
        queue = self.create("queue_create", context, self.device, None)
        buffers = (ctypes.c_void_p * len(tensors))()
        start = time.perf_counter()
        checkpoint = self.create("checkpoint_open", context, bytes(path))
        self.call("checkpoint_load", queue, checkpoint, None, buffers)
        self.call("queue_finish", queue)
        seconds = time.perf_counter() - start

        for name, tensor in tensors.items() if check else ():
            index = self.create("checkpoint_find", checkpoint, name.encode()).value or 0
            got = torch.zeros_like(tensor)
            self.call("buffer_read", queue, buffers[index], 0, got.nbytes, got.data_ptr())
            self.call("queue_finish", queue)
            if not same_bits(got, tensor, nans_may_differ=False):
                sys.exit(f"Memquay loaded {name!r} wrongly")
        for buffer in buffers:
            self.release("buffer", ctypes.c_void_p(buffer))
        self.release("checkpoint", checkpoint)
        self.release("queue", queue)
        self.release("context", context)
        return seconds


def model_shaped_tensors(size: int) -> Tensors:
    """The layers of a Llama that is 2,048 wide, in BF16."""
    width = 2048
    layer = [(width,), (width, width), (width // 4, width), (width // 4, width), (width, width)]
    layer += [(width,), (4 * width, width), (4 * width, width), (width, 4 * width)]
    shapes: list[tuple[int, ...]] = [(32000, width)]
    while sum(2 * torch.Size(shape).numel() for shape in shapes) < size:
        shapes += layer
    return {
        f"weight.{number:04}": torch.randn(shape, dtype=torch.bfloat16, device="cuda").cpu()
        for number, shape in enumerate(shapes)
    }


def time_safetensors(path: Path, tensors: Tensors, check: bool) -> float:
    torch.cuda.empty_cache()
    start = time.perf_counter()
    loaded = load_file(path, device="cuda:0")
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if check and not all(torch.equal(loaded[name].cpu(), tensor) for name, tensor in tensors.items()):
        sys.exit("safetensors loaded a tensor wrongly")
    return seconds


def compare_rates(build: Path, folder: Path, runs: int) -> None:
    tensors = model_shaped_tensors(4 * 10**9)
    size = sum(tensor.nbytes for tensor in tensors.values())
    path = folder / "model.safetensors"
    save_file(tensors, path)
    subprocess.run(["sync", path], check=True)

    memquay = Memquay(build, "cuda:0")
    keeps_staging_slots = memquay.open_context()
    ours, theirs = [], []
    for run in range(runs + 1):
        ours.append(memquay.time_load(path, tensors, check=run == runs))
        theirs.append(time_safetensors(path, tensors, check=run == runs))
    memquay.release("context", keeps_staging_slots)

    print(f"{size / 1e9:.2f} GB in {len(tensors)} tensors, cached, open to ready, data checked")
    for label, runs_taken in (("first load", slice(1)), (f"median of the next {runs}", slice(1, None))):
        our_rate, their_rate = (size / 1e9 / statistics.median(times[runs_taken]) for times in (ours, theirs))
        ratio = our_rate / their_rate
        print(f"{label}: Memquay {our_rate:.1f} GB/s, safetensors {their_rate:.1f}, {ratio:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="*", type=Path, help=".safetensors files to compare bit for bit")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build/release")
    parser.add_argument("--device", default="cuda:0", help="where the checkpoints are loaded")
    parser.add_argument("--rate", action="store_true", help="also time a generated 4 GB checkpoint on cuda:0")
    given = parser.parse_args()
    if not given.checkpoints and not given.rate:
        parser.error("give a checkpoint, or --rate")
    with tempfile.TemporaryDirectory() as folder:
        for checkpoint in given.checkpoints:
            compare_bits(given.build, given.device, checkpoint, Path(folder))
        if given.rate:
            compare_rates(given.build, Path(folder), runs=5)


if __name__ == "__main__":
    main()
