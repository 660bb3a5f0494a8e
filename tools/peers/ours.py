"""Memquay's side of the rows, with its default settings."""

from __future__ import annotations

import ctypes
import statistics
from contextlib import closing
from functools import cache, partial

import torch

from . import binding
from .binding import BufferDesc, Memquay, Segment
from .results import OURS_AGAIN, Figure, Plan
from .rig import SPOILED, Rig
from .sample import CONVERTED_FROM, SCATTERED_SIZE

CONVERSIONS = {"widen": (binding.BF16, binding.F32), "narrow": (binding.F32, binding.BF16)}


def new_context(plan: Plan) -> Memquay:
    return Memquay(plan.build, plan.device, plan.stream == "adopted")


@cache
def lasting_context(plan: Plan) -> Memquay:
    """While it is open, the device keeps its staging slots."""
    return new_context(plan)


def segments_of(rig: Rig, row: str, buffer: int) -> list[Segment]:
    if row == "scattered":
        return [
            Segment(buffer=buffer, buffer_offset=i * SCATTERED_SIZE, file_offset=at, file_size=SCATTERED_SIZE)
            for i, at in enumerate(rig.sample.scattered)
        ]
    segment = Segment(buffer=buffer, file_size=rig.plan.size)
    if row in CONVERSIONS:
        segment.file_offset = CONVERTED_FROM
        segment.file_type, segment.buffer_type = CONVERSIONS[row]
    return [segment]


def time_read(rig: Rig, figure: Figure, memquay: Memquay, expected: torch.Tensor, check: bool) -> float:
    """The buffer has its memory before the clock starts, as a peer's tensor does."""
    with memquay.owning("buffer", "create", ctypes.byref(BufferDesc(size=len(expected)))) as buffer:
        segments = binding.as_array(segments_of(rig, figure.row, buffer))
        memquay.call("buffer_fill", memquay.queue, buffer, 0, len(expected), bytes([SPOILED]), 1)
        memquay.finish()
        start = rig.now()
        with memquay.owning("file", "open", bytes(rig.sample.path), binding.FILE_READ) as file:
            memquay.call("file_read", memquay.queue, file, segments, len(segments))
            memquay.finish()
            seconds = rig.now() - start
            figure.note = memquay.route("file", file)
        if check:
            got = rig.empty(len(expected))
            memquay.copy_out(buffer, len(got), got.data_ptr())
            rig.check(got, expected)
    return seconds


def read(rig: Rig, figure: Figure) -> None:
    """Each run has a new context, which has never seen the file, unless the figure is of reading it again."""
    lasting_context(rig.plan)
    expected = rig.expected(figure.row)
    figure.size = sum(segment.file_size for segment in segments_of(rig, figure.row, 0))

    def first_time(check: bool) -> float:
        with closing(new_context(rig.plan)) as memquay:
            return time_read(rig, figure, memquay, expected, check)

    if figure.who != OURS_AGAIN:
        rig.measure(figure, first_time)
        return
    with closing(new_context(rig.plan)) as same:
        rig.measure(figure, partial(time_read, rig, figure, same, expected))


def write(rig: Rig, figure: Figure) -> None:
    memquay = lasting_context(rig.plan)
    figure.size = rig.disk_size
    on_host, _ = rig.link_ends
    desc = BufferDesc(size=figure.size)
    with memquay.owning("buffer", "create", ctypes.byref(desc)) as buffer:
        memquay.call("buffer_write", memquay.queue, buffer, 0, figure.size, on_host.data_ptr())
        memquay.finish()
        segments = binding.as_array([Segment(buffer=buffer, file_size=figure.size)])
        flags = binding.FILE_WRITE | binding.FILE_CREATE

        def trial(check: bool) -> float:
            with rig.new_file(check) as path:
                start = rig.now()
                with memquay.owning("file", "open", bytes(path), flags) as file:
                    memquay.call("file_write", memquay.queue, file, segments, 1)
                    memquay.finish()
                    seconds = rig.now() - start
                    figure.note = memquay.route("file", file)
            return seconds

        rig.measure(figure, trial, to_host=True)


def check_buffers(rig: Rig, memquay: Memquay, buffers: list[int]) -> None:
    """Memquay numbers the tensors in the file's order."""
    tensors = {name: rig.empty(end - start) for name, (start, end, _) in rig.sample.tensors.items()}
    rig.now()
    for buffer, tensor in zip(buffers, tensors.values()):
        memquay.copy_out(buffer, len(tensor), tensor.data_ptr())
    rig.check_tensors(tensors)


def time_load(rig: Rig, figure: Figure, check: bool) -> float:
    """A new context has an empty pool, so the time includes every allocation."""
    sizes = [end - start for start, end, _ in rig.sample.tensors.values()]
    buffers = (ctypes.c_void_p * len(sizes))()
    with closing(new_context(rig.plan)) as memquay:
        start = rig.now()
        with memquay.owning("checkpoint", "open", bytes(rig.sample.path)) as checkpoint:
            memquay.call("checkpoint_load", memquay.queue, checkpoint, None, buffers)
            memquay.finish()
            seconds = rig.now() - start
            figure.note = memquay.route("checkpoint", checkpoint)
        if check:
            check_buffers(rig, memquay, list(buffers))
        for buffer, size in zip(buffers, sizes):  # the next load may get this memory
            memquay.call("buffer_fill", memquay.queue, buffer, 0, size, bytes([SPOILED]), 1)
            memquay.release("buffer", buffer)
        memquay.finish()
    return seconds


def load(rig: Rig, figure: Figure) -> None:
    lasting_context(rig.plan)
    figure.size = rig.sample.data_size
    rig.measure(figure, lambda check: time_load(rig, figure, check))


def first_load(rig: Rig, figure: Figure) -> None:
    """It must be its process's first job."""
    figure.size = rig.sample.data_size
    figure.rate = rig.rate(figure.size, lambda check: time_load(rig, figure, check), True)
    figure.rates = [figure.rate]
    figure.link = statistics.median(rig.link_rate() for _ in range(3))
