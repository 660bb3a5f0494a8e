"""Makes a program run on an unpacked driver and the simulated device."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .packages import Driver, Trouble, output_of

# As in conformance/drivers/intel/device/settings.c.
PROFILES = ["dg2", "bmg", "pvc", "mtl"]


def required_library(driver: Driver, name: str) -> Path:
    found = driver.library(name)
    if not found:
        raise Trouble(f"the packages of Debian {driver.name} have no {name}")
    return found


def patch(driver: Driver, *words: str | Path) -> str:
    """Runs the patchelf that came with the driver, which needs the same C library."""
    interpreter = driver.library("ld-linux-x86-64.so.2")
    start: list[str | Path] = [interpreter, "--library-path", interpreter.parent] if interpreter else []
    return output_of(*start, driver.folder / "root/usr/bin/patchelf", *words).strip()


def prepare(program: Path, simulator: Path, driver: Driver, folder: Path) -> Path:
    """A copy of the program that loads the simulator, and the driver's libraries before the machine's.

    The suite starts itself again, so the copy carries all this. Variables such as LD_PRELOAD would also reach
    the machine's own programs, which cannot load those libraries."""
    folder.mkdir()
    wrapper = Path(shutil.copy(simulator, folder))
    patch(driver, "--add-needed", required_library(driver, "libze_loader.so.1"), wrapper)

    copy = Path(shutil.copy(program, folder))
    own_path = patch(driver, "--print-rpath", copy).replace("$ORIGIN", str(program.resolve().parent))
    path = [*map(str, driver.library_folders), *filter(None, own_path.split(":"))]
    patch(driver, "--force-rpath", "--set-rpath", ":".join(path), copy)
    # A library with a search path of its own would find the machine's libm, which suits only its libc.
    patch(driver, "--add-needed", wrapper, "--add-needed", "libm.so.6", copy)
    interpreter = driver.library("ld-linux-x86-64.so.2")
    if interpreter:
        patch(driver, "--set-interpreter", interpreter, copy)
    return copy


def environment_for(driver: Driver, profile: str) -> dict[str, str]:
    """It has none of the driver's debug keys, so that the driver behaves as it does for users."""
    # Without a cache, every process would compile the driver's kernels and ours.
    cache = driver.folder / "kernels"
    cache.mkdir(exist_ok=True)
    return {
        "MQY_ADAPTERS": "level_zero,host",
        "NEO_CACHE_DIR": str(cache),
        "l0_cache_dir": str(cache),  # its name in release 22.43
        **os.environ,
        "MEMQUAY_I915_PROFILE": profile,
        "ZE_ENABLE_ALT_DRIVERS": str(required_library(driver, "libze_intel_gpu.so.1")),
    }
