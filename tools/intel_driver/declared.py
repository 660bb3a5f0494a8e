"""The list of what may do other than pass, and the judging of a topic against it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .packages import Trouble
from .topics import Outcome

KINDS = {"unsupported", "optional", "fails", "refused"}


@dataclass(frozen=True)
class Entry:
    kind: str
    text: str
    targets: tuple[str, ...]  # patterns of DRIVER/PROFILE
    topics: tuple[str, ...]

    def is_for(self, target: str) -> bool:
        return any(fnmatchcase(target, pattern) for pattern in self.targets)


def parse_entry(paragraph: str, targets: list[str], topics: list[str]) -> Entry:
    pairs = [line.partition(": ")[::2] for line in re.sub(r"\n +", " ", paragraph).splitlines()]
    fields = dict(pairs)
    kind, text = pairs[0]
    needed = [kind, "on"] if kind == "refused" else [kind, "on", "topics", "why"]
    if kind not in KINDS or [key for key, value in pairs if value] != needed:
        raise ValueError(
            f"it must start with one of {', '.join(sorted(KINDS))}, and have {', '.join(needed[1:])}"
        )
    entry = Entry(kind, text, tuple(fields["on"].split()), tuple(fields.get("topics", "").split()))
    unknown = [each for each in entry.topics if each not in topics]
    unknown += [each for each in entry.targets if not any(fnmatchcase(target, each) for target in targets)]
    if unknown:
        raise ValueError(f"there is no {unknown[0]}")
    return entry


def read_entries(path: Path, targets: list[str], topics: list[str]) -> list[Entry]:
    text = re.sub(r"^#.*\n", "", path.read_text(), flags=re.MULTILINE)
    entries = []
    for paragraph in filter(None, re.split(r"\n{2,}", text.strip())):
        try:
            entries.append(parse_entry(paragraph, targets, topics))
        except ValueError as error:
            raise Trouble(f'{path}: "{paragraph.splitlines()[0]}": {error}') from None
    return entries


def refusal_of(entries: list[Entry], target: str) -> str | None:
    return next((each.text for each in entries if each.kind == "refused" and each.is_for(target)), None)


def find_surprises(entries: list[Entry], target: str, topic: str, outcome: Outcome) -> list[str]:
    if refusal_of(entries, target):
        return [] if outcome.is_refused else ["stale entry: the driver does not refuse this profile"]

    def declared(kind: str) -> set[str]:
        return {
            each.text
            for each in entries
            if each.kind == kind and each.is_for(target) and topic in each.topics
        }

    skips, failures = set(outcome.unsupported), set(outcome.failed)
    surprises = [f"failed: {test}" for test in outcome.failed if test not in declared("fails")]
    surprises += [
        f"undeclared skip: {each}" for each in sorted(skips - declared("unsupported") - declared("optional"))
    ]
    # A process that ends early hides its later tests, so no entry excuses it, and none can be called stale.
    if outcome.mishap:
        return [*surprises, outcome.mishap + (f", in {outcome.open_test}" if outcome.open_test else "")]
    surprises += [
        f"stale entry: no test is unsupported for: {each}" for each in sorted(declared("unsupported") - skips)
    ]
    return surprises + [f"stale entry: {test} does not fail" for test in sorted(declared("fails") - failures)]
