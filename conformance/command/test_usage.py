"""The command line: help, version, exit statuses, and which stream gets what."""

import re

from support import SOURCE, CommandTest, encode, f32

COMMANDS = ("info", "load", "bench", "cache")


def version_in_header():
    text = (SOURCE / "include/memquay/core.h").read_text(encoding="utf-8")
    return ".".join(re.search(rf"MQY_VERSION_{part} (\d+)", text)[1] for part in ("MAJOR", "MINOR", "PATCH"))


class Usage(CommandTest):
    def test_help_lists_every_command_on_stdout(self):
        for flag in ("--help", "-h"):
            done = self.memquay(flag)
            self.assertEqual(done.stderr, "")
            for command in COMMANDS:
                self.assertIn(f"memquay {command} ", done.stdout)

    def test_help_of_a_command_is_about_it_alone(self):
        for command in COMMANDS:
            text = self.memquay(command, "--help").stdout
            self.assertEqual(re.findall(r"(?m)^memquay (\w+)", text), [command])
            self.assertIn("--json", text)

    def test_version_is_that_of_the_header(self):
        for words in ([], *([command] for command in COMMANDS)):
            self.assertEqual(self.memquay(*words, "--version").stdout, f"memquay {version_in_header()}\n")
        self.assertEqual(self.report("info")["version"], version_in_header())

    def test_wrong_usage_exits_with_2_and_says_what_is_wrong(self):
        for words, phrase in [
            ("", "give a command"),
            ("lode", '"lode" is not a command'),
            ("info --colour", "--colour is not an option"),
            ("info -x", "-x is not an option"),
            ("info extra", 'does not take "extra"'),
            ("info --verify", "does not take --verify"),
            ("load", "needs a PATH"),
            ("load a b", 'does not take "b"'),
            ("load a --dtype", "--dtype needs a value"),
            ("load a --dtype int8", '"int8"'),
            ("load a --device host:first", '"host:first" is not a device selector'),
            ("load a --save=", "--save takes a path"),
            *((f"load a --shard {bad}", f'not "{bad}"') for bad in ("2", "0/0", "-1/2", "1/", "/2", "1/2/3")),
            ("load a --shard 4/4", "counts from 0, so I is at most 3"),
            ("load a --shard 0/2 --shard-dim -1", 'from 0 up, not "-1"'),
            ("load a --shard-dim 0", "--shard-dim needs --shard"),
            ("info --shard 0/2", "does not take --shard"),
            ("bench --size 1K", '"1K"'),
            ("bench --size big", '"big"'),
            ("bench --stream mine", '"mine"'),
            ("bench --runs 0", '"0"'),
            ("bench --runs -1", '"-1"'),
            ("cache", "needs one of list, verify, clean"),
            ("cache purge a", 'not "purge"'),
            ("cache list", "needs a FOLDER"),
            ("cache list a b", 'does not take "b"'),
            ("cache list a --verify", "does not take --verify"),
        ]:
            with self.subTest(words):
                self.assert_fails(words.split(), phrase, "--help", status=2)

    def test_failure_exits_with_1_and_leaves_stdout_empty(self):
        self.assert_fails(["load", "absent.safetensors"], "absent.safetensors", "No such file")
        self.assert_fails(["load", "absent.safetensors", "--json"], "absent.safetensors", "No such file")

    def test_options_may_stand_anywhere_and_two_dashes_end_them(self):
        self.write("-odd.safetensors", encode({"w": f32(1)}))
        done = self.memquay("--verify", "load", "--dtype=BF16", "--", "-odd.safetensors")
        self.assertIn("verified", done.stdout)

    def test_a_report_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            self.assert_fails(["info", "--json"], "standard output", "No space left", stdout=full)
