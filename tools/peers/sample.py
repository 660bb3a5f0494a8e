"""The one file that every row reads: a checkpoint shaped like a Llama, in BF16."""

from __future__ import annotations

import json
import math
import os
import random
from pathlib import Path

import torch

from .results import KIB, MIB, Plan

SCATTERED_SIZE = 64 * KIB
PAGE = 4 * KIB
CONVERTED_FROM = PAGE  # past the header's length, whose bits could be a NaN's
AT_ONCE = 64 * MIB


def model_shapes(least_size: int) -> list[tuple[int, ...]]:
    width = 2048  # from 4 GiB up; smaller files keep about as many tensors
    while width * width * 1024 > least_size:
        width //= 2
    layer = [(width,), (width, width), (width // 4, width), (width // 4, width), (width, width)]
    layer += [(width,), (4 * width, width), (4 * width, width), (width, 4 * width)]
    shapes: list[tuple[int, ...]] = [(16 * width, width)]
    while sum(2 * math.prod(shape) for shape in shapes) < least_size:
        shapes += layer
    return shapes


class Sample:
    def __init__(self, plan: Plan) -> None:
        self.path = plan.folder / "model.safetensors"
        self.tensors: dict[str, tuple[int, int, tuple[int, ...]]] = {}  # start and end in the data, and shape
        self.data_size = 0
        for number, shape in enumerate(model_shapes(plan.size)):
            start, self.data_size = self.data_size, self.data_size + 2 * math.prod(shape)
            self.tensors[f"weight.{number:04}"] = (start, self.data_size, shape)
        entries = {
            name: {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
            for name, (start, end, shape) in self.tensors.items()
        }
        text = json.dumps(entries).encode()
        text += b" " * (-len(text) % 8)
        self.header = len(text).to_bytes(8, "little") + text
        places = range(0, plan.size - SCATTERED_SIZE, PAGE)
        self.scattered = random.Random(1).sample(places, min(4096, plan.size // 4 // SCATTERED_SIZE))

    def generate(self, device: str) -> torch.Tensor:
        """The file's bytes, from a seed: so a check depends on nobody's way of reading it."""
        image = torch.empty(len(self.header) + self.data_size, dtype=torch.uint8, device=device)
        image[: len(self.header)].copy_(torch.frombuffer(bytearray(self.header), dtype=torch.uint8))
        generator = torch.Generator(device).manual_seed(1)
        for part in image[len(self.header) :].split(AT_ONCE):
            part.view(torch.bfloat16).normal_(generator=generator)
        return image


def staging_for(image: torch.Tensor) -> torch.Tensor:
    return torch.empty(AT_ONCE, dtype=torch.uint8, pin_memory=image.is_cuda)


def write_file(path: Path, image: torch.Tensor) -> None:
    staging = staging_for(image)
    with path.open("wb") as file:
        for part in image.split(AT_ONCE):
            file.write(staging[: len(part)].copy_(part).numpy())
        file.flush()
        os.fsync(file.fileno())  # or its write-back would run during the measurements


def file_holds(path: Path, image: torch.Tensor) -> bool:
    staging = staging_for(image)
    with path.open("rb") as file:
        for part in image.split(AT_ONCE):
            got = staging[: file.readinto(staging.numpy())]
            if not torch.equal(got.to(image.device), part):
                return False
        return not file.read(1)
