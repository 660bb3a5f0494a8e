"""Runs jobs in child processes, so that a crash or a hang costs only its own figure.

A child is forked from a parent that has imported PyTorch, which is slow, but has touched neither the device
nor Memquay nor any peer."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection

from .results import Figure, Plan, describe
from .rig import Rig


@dataclass(frozen=True)
class Job:
    row: str
    who: str
    fill_in: Callable[[Rig, Figure], None]


@dataclass(frozen=True)
class Failure:
    reason: str
    is_general: bool = False  # the contender's other jobs would end the same way


def serve(plan: Plan, jobs: Sequence[Job], cpus: int | None, parent: Connection) -> None:
    """Sends None after each run, then a Figure for each job. A Failure is its last message."""
    if cpus:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cpus])
    try:
        rig = Rig(plan, lambda: parent.send(None))
        for job in jobs:
            figure = Figure(job.row, job.who)
            job.fill_in(rig, figure)
            parent.send(figure)
    except Exception as error:
        parent.send(Failure(describe(error), isinstance(error, ImportError)))


class Worker:
    def __init__(self, plan: Plan, jobs: Sequence[Job], cpus: int | None) -> None:
        forking = multiprocessing.get_context("fork")
        self.patience = plan.patience
        self.has_run = False
        self.messages, sender = forking.Pipe(duplex=False)
        self.process = forking.Process(target=serve, args=(plan, jobs, cpus, sender))
        self.process.start()
        sender.close()

    def outcome(self) -> Figure | Failure:
        while self.messages.poll(self.patience):
            try:
                message: Figure | Failure | None = self.messages.recv()
            except EOFError:
                self.process.join(self.patience)
                return Failure(f"it crashed, with status {self.process.exitcode}")
            if message is not None:
                return message
            self.has_run = True
        return Failure(f"it hung for {self.patience:g} s", is_general=not self.has_run)

    def close(self) -> None:
        """It has nothing left to say, and a peer's threads might keep it alive."""
        self.process.kill()
        self.process.join(self.patience)
        self.messages.close()


class Workers:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.given_up: dict[str, str] = {}  # why, by contender

    def run(self, jobs: Sequence[Job], cpus: int | None = None) -> Iterator[Figure]:
        """One contender's jobs, in one process. After a failure, a new one takes the rest."""
        left = list(jobs)
        while left and left[0].who not in self.given_up:
            with closing(Worker(self.plan, left, cpus)) as worker:
                while left:
                    outcome = worker.outcome()
                    job = left.pop(0)
                    if isinstance(outcome, Figure):
                        yield outcome
                        continue
                    if outcome.is_general:
                        self.given_up[job.who] = outcome.reason
                    yield Figure(job.row, job.who, note=outcome.reason)
                    break
        for job in left:
            yield Figure(job.row, job.who, note=self.given_up[job.who])
