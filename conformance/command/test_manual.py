"""The manual and the headers' comments stay true to the code."""

import re
from urllib.parse import unquote

from support import SOURCE, CommandTest

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
HEADERS = sorted(SOURCE.glob("include/memquay/*.h"))
# The files in which a block of each language may lie.
SUFFIXES = {"c": (".c", ".h"), "cpp": (".cpp",), "cuda": (".cu",), "python": (".py",)}
OTHER_LANGUAGES = {"cmake", "console", "json", "sh", "text"}

BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
# mqy_NAME is a placeholder.
NAME = re.compile(r"\b(?!mqy_NAME\b)((?:mqy|MQY)_\w*)(\*(?![*/])|)")


def read(path):
    return path.read_text(encoding="utf-8")


def unindented(text):
    """Between new lines, so that only whole lines match."""
    return "".join(f"\n{line.strip()}" for line in text.splitlines()) + "\n"


def prose(page):
    return BLOCK.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def undocumented_calls(header):
    """A release may share the comment of the retain just above it."""
    calls = re.finditer(r"^MQY_API [^;(]*?(\w+)\([^;]*;", header, re.MULTILINE)
    for call in calls:
        above = header[: call.start()].splitlines()[-1]
        has_comment = re.fullmatch(r"(/\*| \*)(?! ----).*\*/", above)
        is_paired = call[1].endswith("_release") and f" {call[1].removesuffix('release')}retain(" in above
        if not has_comment and not is_paired:
            yield call[1]


class Manual(CommandTest):
    def assert_none(self, faults):
        if faults:
            self.fail("\n" + "\n".join(faults))

    def test_each_sample_is_an_excerpt_of_an_example(self):
        examples = [path for path in SOURCE.glob("examples/**/*") if path.is_file()]
        faults = []
        samples = 0
        for page in PAGES:
            for language, block in BLOCK.findall(read(page)):
                where = f"{page.name}: the block that starts with {block.splitlines()[0]!r}"
                if language in SUFFIXES:
                    samples += 1
                    sources = (read(path) for path in examples if path.suffix in SUFFIXES[language])
                    if not any(unindented(block) in unindented(source) for source in sources):
                        faults.append(f"{where} is in no {language} file under examples/")
                elif language not in OTHER_LANGUAGES:
                    faults.append(f"{where} names no known language")
        self.assertGreater(samples, 0)
        self.assert_none(faults)

    def test_each_name_is_declared_or_a_setting(self):
        known = {setting["name"] for setting in self.report("info", "--config")["settings"]}
        for header in HEADERS:
            known.update(re.findall(r"\w+", COMMENT.sub("", read(header))))
        faults = []
        for path in PAGES + HEADERS:
            for name, star in sorted(set(NAME.findall(read(path)))):
                is_prefix = star or name.endswith("_")  # it stands for all that start so
                if not (any(other.startswith(name) for other in known) if is_prefix else name in known):
                    faults.append(f"{path.name}: there is no {name}{star}")
        self.assert_none(faults)

    def test_each_link_leads_somewhere(self):
        faults = []
        for page in PAGES:
            for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
                path, _, anchor = unquote(link).partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    faults.append(f"{page.name}: {link} leads nowhere")
        self.assert_none(faults)

    def test_each_public_call_has_a_comment(self):
        self.assert_none(
            [
                f"{header.name}: {name} has no comment"
                for header in HEADERS
                for name in undocumented_calls(read(header))
            ]
        )

    def test_a_neighbours_comment_covers_only_a_release(self):
        header = """
/* Counts. */
MQY_API void mqy_a_retain(mqy_a *a);
MQY_API void mqy_a_release(mqy_a *a);
MQY_API void mqy_b_release(mqy_b *b);
/* ---- A heading ---- */
MQY_API const char *mqy_c(int first,
                          int second);
"""
        self.assertEqual(list(undocumented_calls(header)), ["mqy_b_release", "mqy_c"])
