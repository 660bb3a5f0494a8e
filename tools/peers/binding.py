"""The few of Memquay's calls that the comparison needs, through ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

BYTES, BF16, F32 = 0, 2, 3
FILE_READ, FILE_WRITE, FILE_CREATE = 1, 2, 4
ACCESS_READ = 1
QUEUE_ADOPT_STREAM = 2


class MemquayError(Exception):
    pass


class Sized(ctypes.Structure):
    """The library takes a structure that stops short of its later fields."""

    def __init__(self, **values: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **values)


class ContextDesc(Sized):
    _fields_ = (("struct_size", c_size_t), ("devices", c_void_p), ("device_count", c_size_t))


class QueueDesc(Sized):
    _fields_ = (("struct_size", c_size_t), ("native_stream", c_void_p), ("flags", c_uint64))


class BufferDesc(Sized):
    _fields_ = (("struct_size", c_size_t), ("size", c_uint64), ("initial_data", c_void_p))


class Segment(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("buffer", c_void_p),
        ("buffer_offset", c_uint64),
        ("file_offset", c_uint64),
        ("file_size", c_uint64),
        ("file_type", c_int),
        ("buffer_type", c_int),
        ("transferred", c_void_p),
        ("pointer", c_void_p),
        ("row_size", c_uint64),
        ("row_pitch", c_uint64),
    )


class FileInfo(Sized):
    _fields_ = (("struct_size", c_size_t), ("size", c_uint64), ("bytes_read", c_uint64), ("route", c_char_p))


class CheckpointInfo(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("counts", c_size_t * 3),
        ("size", c_uint64),
        ("bytes_read", c_uint64),
        ("route", c_char_p),
    )


def as_array(segments: Sequence[Segment]) -> ctypes.Array[Segment]:
    return (Segment * len(segments))(*segments)


class Memquay:
    """A context and a queue on one device. Handles and addresses are plain integers."""

    def __init__(self, build: Path, selector: str, adopts_stream: bool) -> None:
        self.library = ctypes.CDLL(str(build.resolve() / "lib/libmemquay-checkpoint.so"))
        self.library.mqy_last_error.restype = c_char_p
        self.library.mqy_view_address.restype = c_void_p
        device, count = c_void_p(), c_size_t()
        self.call("device_list", selector.encode(), ctypes.byref(device), 1, ctypes.byref(count))
        if count.value == 0:
            raise MemquayError(f"there is no {selector}; `memquay info` says why")
        desc = ContextDesc(devices=ctypes.addressof(device), device_count=1)
        self.context = self.create("context_create", ctypes.byref(desc))
        self.queue = self.create("queue_create", self.context, device, None)
        self.stream_owner = 0  # a queue that stands in for the caller who made the stream
        if adopts_stream:
            self.stream_owner = self.queue
            adopting = QueueDesc(
                native_stream=self.create("queue_native", self.queue), flags=QUEUE_ADOPT_STREAM
            )
            self.queue = self.create("queue_create", self.context, device, ctypes.byref(adopting))

    def close(self) -> None:
        self.release("queue", self.queue)
        self.release("queue", self.stream_owner)
        self.release("context", self.context)

    def call(self, name: str, *arguments: object) -> None:
        wide = [c_uint64(value) if isinstance(value, int) else value for value in arguments]
        if getattr(self.library, f"mqy_{name}")(*wide) != 0:
            raise MemquayError(self.library.mqy_last_error().decode(errors="replace"))

    def create(self, name: str, *arguments: object) -> int:
        created = c_void_p()
        self.call(name, *arguments, ctypes.byref(created))
        return created.value or 0

    def release(self, kind: str, handle: int) -> None:
        getattr(self.library, f"mqy_{kind}_release")(c_void_p(handle))

    def finish(self) -> None:
        self.call("queue_finish", self.queue)

    @contextmanager
    def owning(self, kind: str, verb: str, *arguments: object) -> Iterator[int]:
        """Calls mqy_KIND_VERB on the context, and releases the result at the end."""
        handle = self.create(f"{kind}_{verb}", self.context, *arguments)
        try:
            yield handle
        finally:
            self.release(kind, handle)

    def route(self, kind: str, handle: int) -> str:
        info = FileInfo() if kind == "file" else CheckpointInfo()
        self.call(f"{kind}_describe", handle, ctypes.byref(info))
        return bytes(info.route or b"").decode()

    def copy_out(self, buffer: int, size: int, address: int) -> None:
        """To memory of any kind."""
        view = self.create("buffer_acquire", self.queue, buffer, 0, size, ACCESS_READ)
        self.call("pointer_copy", self.queue, address, self.library.mqy_view_address(c_void_p(view)), size)
        self.finish()
        self.call("view_end", view)
