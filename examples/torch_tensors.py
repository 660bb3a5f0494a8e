#!/usr/bin/env python3
"""Loads a checkpoint with Memquay, and lets PyTorch use its tensors with no copy, by ctypes and DLPack.

It writes a small checkpoint of its own, and loads it on CUDA, or else on the host adapter.
"""

import argparse
import ctypes
import json
import struct
import tempfile
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

import torch

ACCESS_READ, ACCESS_WRITE = 1, 2
QUEUE_ADOPT_STREAM = 2
DTYPE_F32 = 3
CAPSULE_NAME = b"dltensor_versioned"  # A capsule keeps the pointer, so the name must outlive it.
MOST_DIMENSIONS = 8


class Sized(ctypes.Structure):
    """A struct may stop after any field: Memquay takes the rest as zero."""

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class ContextDesc(Sized):
    _fields_ = (("struct_size", c_size_t), ("devices", POINTER(c_void_p)), ("device_count", c_size_t))


class QueueDesc(Sized):
    _fields_ = (("struct_size", c_size_t), ("native_stream", c_void_p), ("flags", c_uint64))


class CheckpointInfo(Sized):
    _fields_ = (("struct_size", c_size_t), ("file_count", c_size_t), ("tensor_count", c_size_t))


class LoadDesc(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("tensors", c_void_p),
        ("tensor_count", c_size_t),
        ("type", c_int),
        ("flags", c_uint32),
        ("slice_index", c_size_t),
        ("slice_count", c_size_t),
        ("slice_dimension", c_size_t),
    )


class TensorInfo(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("type_name", c_char_p),
        ("shape", POINTER(c_uint64)),
        ("rank", c_size_t),
    )


class Memquay:
    """A queue on one device. Handles and 64-bit numbers are passed as ctypes values, never as plain ints."""

    def __init__(self, library: Path, use_cuda: bool) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.mqy_last_error.restype = c_char_p
        self.library.mqy_view_address.restype = c_void_p
        self.library.mqy_buffer_size.restype = c_uint64
        self.device, self.context, self.queue = c_void_p(), c_void_p(), c_void_p()

        selector = f"cuda:{torch.cuda.current_device()}" if use_cuda else "host:0"
        count = c_size_t()
        self.call("device_list", selector.encode(), byref(self.device), c_size_t(1), byref(count))
        if count.value == 0:
            raise RuntimeError(f"Memquay has no device {selector}; `memquay info` says why")
        context_desc = ContextDesc(devices=ctypes.pointer(self.device), device_count=1)
        self.call("context_create", byref(context_desc), byref(self.context))

        # On PyTorch's own stream, a deleted tensor's memory is reused only after the kernels that use it.
        queue_desc = QueueDesc()
        if use_cuda:
            queue_desc = QueueDesc(
                native_stream=torch.cuda.current_stream().cuda_stream, flags=QUEUE_ADOPT_STREAM
            )
        self.call("queue_create", self.context, self.device, byref(queue_desc), byref(self.queue))

    def call(self, name: str, *arguments: object) -> None:
        if self.library[f"mqy_{name}"](*arguments) != 0:
            raise RuntimeError(self.library.mqy_last_error().decode(errors="replace"))

    def close(self) -> None:
        self.library.mqy_queue_release(self.queue)
        self.library.mqy_context_release(self.context)

    def address_of(self, buffer: c_void_p) -> int:
        view = c_void_p()
        size = c_uint64(self.library.mqy_buffer_size(buffer))
        self.call("buffer_acquire", self.queue, buffer, c_uint64(0), size, ACCESS_READ, byref(view))
        address: int = self.library.mqy_view_address(view) or 0
        self.call("view_end", view)
        return address

    def lend(self, buffer: c_void_p, info: TensorInfo) -> torch.Tensor:
        """PyTorch takes over the export, and calls its deleter when the tensor dies."""
        exported = c_void_p()
        access = ACCESS_READ | ACCESS_WRITE
        self.call("dlpack_export_versioned", self.queue, buffer, byref(info), access, byref(exported))
        new_capsule = ctypes.pythonapi.PyCapsule_New
        new_capsule.restype = ctypes.py_object
        tensor = torch.from_dlpack(new_capsule(exported, CAPSULE_NAME, None))
        assert tensor.data_ptr() == self.address_of(buffer), "PyTorch made a copy"
        return tensor

    def load(self, path: Path, desc: LoadDesc) -> dict[str, torch.Tensor]:
        checkpoint, contents = c_void_p(), CheckpointInfo()
        self.call("checkpoint_open", self.context, bytes(path), byref(checkpoint))
        self.call("checkpoint_describe", checkpoint, byref(contents))
        buffers = (c_void_p * contents.tensor_count)()
        self.call("checkpoint_load", self.queue, checkpoint, byref(desc), buffers)

        tensors = {}
        for index, buffer in enumerate(map(c_void_p, buffers)):
            info, shape = TensorInfo(), (c_uint64 * MOST_DIMENSIONS)()
            which = (checkpoint, c_size_t(index), byref(desc))
            self.call("checkpoint_loaded_tensor", *which, shape, c_size_t(len(shape)), byref(info))
            tensors[info.name.decode()] = self.lend(buffer, info)
            self.library.mqy_buffer_release(buffer)
        self.library.mqy_checkpoint_release(checkpoint)
        self.call("queue_finish", self.queue)
        return tensors


def write_sample(path: Path) -> dict[str, torch.Tensor]:
    """Writes a safetensors file, and returns its tensors."""
    torch.manual_seed(0)
    entries = {
        "weight": ("BF16", torch.randn(256, 101).to(torch.bfloat16)),
        "bias": ("F16", torch.randn(256).to(torch.float16)),
        "quantized": ("F8_E4M3", torch.randn(4, 6).to(torch.float8_e4m3fn)),
        "positions": ("I64", torch.arange(24).reshape(2, 3, 4)),
        "mask": ("BOOL", torch.randn(3, 5) > 0),
        "scale": ("F32", torch.tensor(0.125)),
        "empty": ("F32", torch.zeros(0, 4)),
    }
    header, data = {}, b""
    for name, (dtype, tensor) in entries.items():
        begin = len(data)
        data += bytes(tensor.flatten().view(torch.uint8).tolist())
        header[name] = {"dtype": dtype, "shape": list(tensor.shape), "data_offsets": [begin, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return {name: tensor for name, (_, tensor) in entries.items()}


def assert_same(got: torch.Tensor, wanted: torch.Tensor) -> None:
    assert got.dtype == wanted.dtype, (got.dtype, wanted.dtype)
    assert torch.equal(got.double().cpu(), wanted.double()), "the values differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build/release/lib/libmemquay-checkpoint.so"
    parser.add_argument("--library", type=Path, default=built, help="default: %(default)s")
    parser.add_argument("--host", action="store_true", help="use the host adapter even where there is CUDA")
    arguments = parser.parse_args()

    use_cuda = torch.cuda.is_available() and not arguments.host
    memquay = Memquay(arguments.library, use_cuda)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.safetensors"
        originals = write_sample(path)
        tensors = memquay.load(path, LoadDesc())
        halves = memquay.load(path, LoadDesc(type=DTYPE_F32, slice_index=1, slice_count=2, slice_dimension=1))
    memquay.close()

    # Every handle has been released: the tensors alone hold the memory now.
    for name, original in originals.items():
        assert tensors[name].is_cuda == use_cuda
        assert_same(tensors[name], original)
        widened = original.float() if original.is_floating_point() else original
        assert_same(halves[name], widened.tensor_split(2, dim=1)[1] if widened.dim() > 1 else widened)
    tensors["weight"].mul_(2)
    assert_same(tensors["weight"], 2 * originals["weight"])
    print(f"PyTorch used {len(tensors) + len(halves)} tensors on {tensors['weight'].device} with no copy")


if __name__ == "__main__":
    main()
