"""The other checkpoint loaders, set up as their makers advise for a file that is in the page cache."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

import torch

from .results import Figure
from .rig import Rig

Tensors = dict[str, torch.Tensor]
# Takes the path and the device. The clock stops when it yields, so its cleaning up is not counted.
Loader = Callable[[str, str], AbstractContextManager[Tensors]]

ENVIRONMENT = {
    "FASTSAFETENSORS_ODIRECT": "0",  # its default passes the page cache by
    "INSTANTTENSOR_CACHE_BUFFER": "1",  # it then keeps its pinned memory between loads, as Memquay does
}


@contextmanager
def with_safetensors(path: str, device: str, **options: str) -> Iterator[Tensors]:
    from safetensors.torch import load_file

    yield load_file(path, device=device, **options)


@contextmanager
def with_prefetch(path: str, device: str, threads: int, backend: str) -> Iterator[Tensors]:
    """It came with safetensors 0.9. The tensors are views of a few allocations."""
    from safetensors import safe_open

    with safe_open(path, "pt", device, backend=backend) as file, file.prefetch(threads=threads) as loader:
        yield dict(loader)


@contextmanager
def with_fastsafetensors(path: str, device: str, bounce_mib: int) -> Iterator[Tensors]:
    """It clones each tensor as it arrives."""
    from fastsafetensors import ParallelLoader

    loader = ParallelLoader(
        None, [path], use_tqdm_on_load=False, device=device, nogds=True, bbuf_size_kb=bounce_mib * 1024
    )
    with closing(loader):
        yield dict(loader.iterate_weights())


@contextmanager
def with_fastsafetensors_views(path: str, device: str, bounce_mib: int) -> Iterator[Tensors]:
    """The tensors share one allocation, which lasts until all of them are gone."""
    from fastsafetensors import SafeTensorsFileLoader

    with closing(SafeTensorsFileLoader(None, device, nogds=True, bbuf_size_kb=bounce_mib * 1024)) as loader:
        loader.add_filenames({0: [path]})
        with closing(loader.copy_files_to_device()) as loaded:
            yield {name: loaded.get_tensor(name) for name in loader.get_keys()}


@contextmanager
def with_instanttensor(path: str, device: str, backend: str, **options: int) -> Iterator[Tensors]:
    """It clones each tensor out of its ring buffer."""
    from instanttensor import Backend, safe_open

    with safe_open(path, framework="pt", device=device, backend=Backend[backend], **options) as file:
        yield dict(file.tensors())


def bounce_sizes(loader: Callable[..., AbstractContextManager[Tensors]]) -> dict[str, Loader]:
    return {f"buffered, {size} MiB bounce buffer": partial(loader, bounce_mib=size) for size in (16, 64)}


def thread_counts() -> dict[str, Loader]:
    settings = [(count, "pread") for count in (16, 8, 12, 24, 32)] + [(16, "mmap")]
    return {
        f"{count} threads, {backend}": partial(with_prefetch, threads=count, backend=backend)
        for count, backend in settings
    }


# Each contender's module, and its settings. A first load uses the first of them.
LOADERS: dict[str, tuple[str, dict[str, Loader]]] = {
    "safetensors prefetch": ("safetensors.torch", thread_counts()),
    "safetensors": (
        "safetensors.torch",
        {"mmap": with_safetensors, "pread": partial(with_safetensors, backend="pread")},
    ),
    "fastsafetensors": ("fastsafetensors", bounce_sizes(with_fastsafetensors)),
    "fastsafetensors, one buffer": ("fastsafetensors", bounce_sizes(with_fastsafetensors_views)),
    "InstantTensor": (
        "instanttensor",
        {
            "MMAP": partial(with_instanttensor, backend="MMAP"),
            "MMAP, 16 threads": partial(with_instanttensor, backend="MMAP", concurrency=16),
            "URING_BUFFERED": partial(with_instanttensor, backend="URING_BUFFERED"),
        },
    ),
}


def time_load(rig: Rig, loader: Loader, check: bool) -> float:
    """PyTorch's pool starts empty, so the time includes every allocation."""
    torch.cuda.empty_cache()
    start = rig.now()
    with loader(str(rig.sample.path), rig.device) as tensors:
        seconds = rig.now() - start
    if check:
        rig.check_tensors(tensors)
    elif rig.on_gpu:  # the next load may get this memory
        for tensor in tensors.values():
            tensor.zero_()
    return seconds


def load(rig: Rig, figure: Figure) -> None:
    """A first load must be its process's first job."""
    module, settings = LOADERS[figure.who]
    os.environ.update(ENVIRONMENT)
    importlib.import_module(module)
    figure.size = rig.sample.data_size
    trials = {setting: partial(time_load, rig, loader) for setting, loader in settings.items()}
    if figure.row == "checkpoint":
        # A setting's one try may pay for pinning memory, so all are measured, unless they pin none.
        rig.measure_best(figure, trials, finalists=1 if figure.who == "safetensors" else len(trials))
        return
    setting = next(iter(trials))
    figure.rate = rig.rate(figure.size, trials[setting], True)
    figure.rates, figure.note = [figure.rate], f"{setting}; one run"
