"""Unpacks a release of Intel's driver, and all that it needs, from Debian's archive into a folder."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
SECONDS_BETWEEN_CHECKS = 24 * 60 * 60
LIBRARY_FOLDERS = ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu"]
# A Debian suite, and its packages of the driver, the loader and the compiler.
RELEASES = {
    "sid": ["libze-intel-gpu1", "libze1", "libigc2", "libigdfcl2"],
    "bookworm": ["intel-opencl-icd", "libze1", "libigc1", "libigdfcl1"],
}


class Trouble(Exception):
    """The command cannot do its work, which says nothing about Memquay."""


@dataclass(frozen=True)
class Driver:
    name: str
    folder: Path
    versions: dict[str, str]

    @property
    def library_folders(self) -> list[Path]:
        return [self.folder / "root" / each for each in LIBRARY_FOLDERS]

    def library(self, name: str) -> Path | None:
        return next((each / name for each in self.library_folders if (each / name).exists()), None)

    def describe(self) -> str:
        return ", ".join(f"{package} {self.versions[package]}" for package in RELEASES[self.name])


def output_of(*words: str | Path, folder: Path | None = None) -> str:
    environment = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise Trouble(f"{' '.join(map(str, words))} failed:\n{done.stderr.strip()}")
    return done.stdout


def find_mirror() -> str:
    mirrors = output_of("apt-get", "indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian")
    if not mirrors.split():
        raise Trouble("apt knows no mirror of Debian. Run apt-get update, or give one with --mirror")
    return mirrors.split()[0]


def configure_apt(folder: Path, suite: str, mirror: str) -> list[str | Path]:
    """An apt-get that has the machine's proxies, but runs none of its hooks and sees nothing as installed."""
    for part in ["lists/partial", "archives/partial", "empty"]:
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    (folder / "sources.list").write_text(f"deb [arch=amd64 signed-by={KEYRING}] {mirror} {suite} main\n")
    places = {
        "Dir::Cache": ".",
        "Dir::State::Lists": "lists",
        "Dir::State::status": "status",
        "Dir::Etc::SourceList": "sources.list",
        "Dir::Etc::SourceParts": "empty",
        "Dir::Etc::Preferences": "status",
        "Dir::Etc::PreferencesParts": "empty",
    }
    cleared = ["Update::Pre-Invoke", "Update::Post-Invoke", "Update::Post-Invoke-Success", "Default-Release"]
    lines = [f'{key} "{folder / place}";' for key, place in places.items()]
    lines += [f"#clear APT::{key};" for key in cleared]
    (folder / "apt.conf").write_text("\n".join(lines) + "\n")
    return ["apt-get", "--quiet", "--config-file", folder / "apt.conf"]


def is_newer_libc(version: str) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(each) for each in re.findall(r"\d+", text)[:2]]

    return numbers(version) > numbers(os.confstr("CS_GNU_LIBC_VERSION") or "")


def newest_versions(apt: list[str | Path], suite: str) -> dict[str, str]:
    output_of(*apt, "update", "--error-on=any")
    plan = output_of(*apt, "install", "--simulate", "--no-install-recommends", *RELEASES[suite], "patchelf")
    versions = dict(re.findall(r"^Inst (\S+) \((\S+)", plan, re.MULTILINE))
    # The C library must suit both the driver and the programs built here, so the newer one serves.
    if not is_newer_libc(versions["libc6"]):
        del versions["libc6"]
    return versions


def unpack(apt: list[str | Path], versions: dict[str, str], root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root.parent) as name:
        scratch = Path(name)
        output_of(*apt, "download", *versions, folder=scratch)
        for package in scratch.glob("*.deb"):
            output_of("dpkg", "-x", package, scratch / "root")
        shutil.rmtree(root, ignore_errors=True)
        (scratch / "root").rename(root)


def fetch(name: str, parent: Path, mirror: str | None, refresh: bool) -> Driver:
    folder = parent / name
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "versions.json"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        versions = json.loads(record.read_text()) if record.exists() else None
        if versions and not refresh and time.time() - record.stat().st_mtime < SECONDS_BETWEEN_CHECKS:
            return Driver(name, folder, versions)
        if not shutil.which("apt-get") or not KEYRING.exists():
            raise Trouble("fetching the driver needs apt and the package debian-archive-keyring")
        print(f"Looking for the driver of Debian {name}", file=sys.stderr)
        apt = configure_apt(folder / "apt", name, mirror or find_mirror())
        newest = newest_versions(apt, name)
        if newest != versions:
            record.unlink(missing_ok=True)
            unpack(apt, newest, folder / "root")
        record.write_text(json.dumps(newest, indent=0))
        return Driver(name, folder, newest)
