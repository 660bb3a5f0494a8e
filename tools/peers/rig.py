"""What a worker's trials share: the device, the expected data, and the ways to time and to check."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import torch

from .results import GIB, Figure, Plan, describe
from .sample import CONVERTED_FROM, SCATTERED_SIZE, Sample, file_holds

# Does the work once, and returns the seconds. With True, it also checks the data.
Trial = Callable[[bool], float]
SPOILED = 0x5A
CONVERSIONS = {"widen": (torch.bfloat16, torch.float32), "narrow": (torch.float32, torch.bfloat16)}


class WrongDataError(Exception):
    pass


class Rig:
    def __init__(self, plan: Plan, show_life: Callable[[], None]) -> None:
        self.plan = plan
        self.show_life = show_life
        self.sample = Sample(plan)
        self.disk_size = min(plan.size, GIB)
        self.cpus = len(os.sched_getaffinity(0))
        self.on_gpu = plan.device.startswith("cuda")
        self.device = plan.device if self.on_gpu else "cpu"
        torch.zeros(1, device=self.device)  # creates the context, which no row counts
        self.now()

    def now(self) -> float:
        """The time, once the device is idle."""
        if self.on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    def empty(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self.device)

    @cached_property
    def image(self) -> torch.Tensor:
        return self.sample.generate(self.device)

    def expected(self, row: str) -> torch.Tensor:
        """What a row that reads plain bytes leaves on the device."""
        if row == "scattered":
            return torch.cat([self.image[at : at + SCATTERED_SIZE] for at in self.sample.scattered])
        if row in CONVERSIONS:
            in_file, on_device = CONVERSIONS[row]
            source = self.image[CONVERTED_FROM : CONVERTED_FROM + self.plan.size]
            return source.view(in_file).to(on_device).view(torch.uint8)
        return self.image[: self.disk_size if row == "uncached" else self.plan.size]

    def check(self, got: torch.Tensor, expected: torch.Tensor) -> None:
        if not torch.equal(got, expected):
            raise WrongDataError("the device's bytes differ from the file's")

    def check_tensors(self, tensors: Mapping[str, torch.Tensor]) -> None:
        """It then spoils them, since the next load may get their memory."""
        if tensors.keys() != self.sample.tensors.keys():
            raise WrongDataError("the tensors' names differ from the file's")
        data = self.image[len(self.sample.header) :]
        for name, (start, end, _) in self.sample.tensors.items():
            got = tensors[name].reshape(-1).view(torch.uint8)
            self.check(got, data[start:end])
            got.fill_(SPOILED)
        self.now()

    @contextmanager
    def new_file(self, check: bool) -> Iterator[Path]:
        """A name that is free. The file is to get the first disk_size bytes of the sample."""
        path = self.plan.folder / "written"
        path.unlink(missing_ok=True)
        sync(self.plan.folder)  # or a timed sync would pay for removing the previous file
        try:
            yield path
            if check and not file_holds(path, self.image[: self.disk_size]):
                raise WrongDataError("the file's bytes differ from the device's")
        finally:
            path.unlink(missing_ok=True)

    @cached_property
    def link_ends(self) -> tuple[torch.Tensor, torch.Tensor]:
        host = torch.empty(self.disk_size, dtype=torch.uint8, pin_memory=self.on_gpu)
        device = self.empty(self.disk_size)
        host.copy_(self.image[: self.disk_size])
        device.copy_(host)
        return host, device

    def link_rate(self, to_host: bool = False) -> float:
        host, device = self.link_ends
        to, source = (host, device) if to_host else (device, host)
        start = self.now()
        to.copy_(source, non_blocking=True)
        return self.disk_size / 1e9 / (self.now() - start)

    def rate(self, size: int, trial: Trial, check: bool) -> float:
        seconds = trial(check)
        self.show_life()
        return size / 1e9 / seconds

    def measure(self, figure: Figure, trial: Trial, to_host: bool = False) -> None:
        """The trial and the link take turns, after a warm-up. The last run is checked."""
        self.rate(figure.size, trial, False)
        links = []
        for run in range(1, self.plan.runs + 1):
            links.append(self.link_rate(to_host))
            figure.rates.append(self.rate(figure.size, trial, run == self.plan.runs))
        figure.rate, figure.link = statistics.median(figure.rates), statistics.median(links)

    def screen(self, figure: Figure, trials: Mapping[str, Trial]) -> list[str]:
        """Tries each setting once, and returns those that work, the fastest first."""
        rates: dict[str, float] = {}
        for setting, trial in trials.items():
            try:
                if not rates:
                    self.rate(figure.size, trial, False)
                figure.tried[setting] = rates[setting] = self.rate(figure.size, trial, False)
            except Exception as error:  # whatever a peer raises, its other settings may work
                figure.tried[setting] = describe(error)
        if not rates:
            raise RuntimeError(f"every setting failed, the first with {next(iter(figure.tried.values()))}")
        return sorted(rates, key=rates.__getitem__, reverse=True)

    def measure_best(self, figure: Figure, trials: Mapping[str, Trial], finalists: int = 1) -> None:
        """The fastest settings are measured anew, so that a lucky try does not become the figure."""
        for setting in self.screen(figure, trials)[:finalists]:
            runs = range(1, self.plan.runs + 1)
            rates = [self.rate(figure.size, trials[setting], run == self.plan.runs) for run in runs]
            if statistics.median(rates) > (figure.rate or 0):
                figure.rate, figure.rates, figure.note = statistics.median(rates), rates, setting


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
