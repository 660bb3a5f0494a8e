"""The example adapter, built against the installed package, under the installed conformance suite."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time

from installed import InstalledTest, attempt, build_project, need, run
from support import TIMEOUT, encode, environment, f32

ROW = re.compile(r"^([a-z-]+) +(\d+) +(\d+) +(\d+)\b", re.MULTILINE)
UPLOAD = "if (!toy_upload("


def rows_of(output):
    """Passed, unsupported and failed, by topic."""
    return {name: tuple(map(int, counts)) for name, *counts in ROW.findall(output)}


def cut_after(header, struct, last_member):
    """The header, with the struct ending at the line that has that member."""
    start = header.index(f"struct {struct} {{")
    cut = header.index("\n", header.index(last_member, start))
    return header[:cut] + header[header.index("\n}", cut) :]


class KitTest(InstalledTest):
    def setUp(self):
        super().setUp()
        self.suite = self.prefix / "bin/memquay-conformance"
        self.source = self.folder / "adapter"
        shutil.copytree(self.prefix / "share/doc/memquay/examples/adapter", self.source)
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.folder.chmod(0o755)  # root's tests of permissions pass through it as another user
        self.env = {"MQY_ADAPTER_PATH": self.folder, "MQY_ADAPTERS": "toy,host", "TMPDIR": self.scratch}

    def compile(self, old="", new="", *options):
        """The example, with some of its text replaced."""
        adapter = self.source / "adapter.c"
        self.assertIn(old, adapter.read_text())
        adapter.write_text(adapter.read_text().replace(old, new))
        options = [
            *options,
            f"-I{self.prefix}/include",
            "-include",
            "stdlib.h",
            "-include",
            "unistd.h",
            "-include",
            "signal.h",
        ]
        library = self.folder / "libmemquay-adapter-toy.so"
        run(self.compiler, "-shared", "-fPIC", "-pthread", *options, *self.source.glob("*.c"), "-o", library)

    def conform(self, *words, status=0, device="toy:0", **env):
        done = attempt(self.suite, "--device", device, *words, **{**self.env, **env})
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertEqual(list(self.scratch.iterdir()), [])
        return done.stdout + done.stderr


class Example(KitTest):
    def test_it_builds_outside_the_tree_and_passes_every_topic(self):
        build = self.folder / "build"
        build_project(self.source, build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        imports = run(need("nm"), "--dynamic", "--undefined-only", build / "libmemquay-adapter-toy.so")
        self.assertNotIn("mqy_", imports)

        self.env["MQY_ADAPTER_PATH"] = build
        model = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        self.assertEqual(self.round_trip(model, "--device", "toy:0", env=self.env), ({"w": f32(1, 2)}, {}))
        output = self.conform(
            "--jobs",
            "2",
            "--lacks",
            self.source / "lacks.txt",
            MEMQUAY_MODEL_SEEDS="0:24",
            MEMQUAY_FILE_SEEDS=2,
        )
        rows = rows_of(output)
        total = rows.pop("total")
        self.assertEqual(
            set(rows), {line for line in run(self.suite, "--list").splitlines() if " " not in line}
        )
        self.assertEqual(total, tuple(map(sum, zip(*rows.values()))))
        self.assertGreater(total[0], total[1])
        self.assertEqual(total[2], 0)
        self.assertEqual(
            sum(map(int, re.findall(r"^    (\d+) unsupported: ", output, re.MULTILINE))), total[1]
        )
        self.assertRegex(output, r"\nimages .*\n +\d+ unsupported: the device has no images\n")

    def test_it_works_when_built_against_a_shorter_table_port_and_services(self):
        header = (self.prefix / "include/memquay/adapter.h").read_text()
        for struct, last_member in [
            ("mqy_adapter_table", "(*copy)"),
            ("mqy_services", "(*set_error)"),
            ("mqy_port", "device_index;"),
            ("mqy_device_traits", "kind;"),
            ("mqy_stream_desc", "struct_size;"),
        ]:
            header = cut_after(header, struct, last_member)
        self.write("older/memquay/adapter.h", header.encode())
        is_shorter = (
            "if (table->struct_size <= sizeof *table || offered->struct_size <= sizeof *offered) abort();"
        )
        self.compile("services = offered;", f"{is_shorter} services = offered;", f"-I{self.folder}/older")
        rows = rows_of(self.conform("buffers", "fills", "devices", "checkpoints"))
        self.assertTrue(all(passed > 0 for passed, _, _ in rows.values()), rows)

    def test_it_can_tell_that_the_table_lacks_a_newer_slot(self):
        header = (self.prefix / "include/memquay/adapter.h").read_text()
        end = header.index("\n}", header.index("struct mqy_adapter_table {"))
        self.write("newer/memquay/adapter.h", f"{header[:end]}\nvoid (*newer)(void);{header[end:]}".encode())
        has = "MQY_HAS_MEMBER(mqy_adapter_table, table, {})".format
        check = f"if ({has('newer')} || !{has('surface_destroy')}) abort();"
        self.compile("services = offered;", f"{check} services = offered;", f"-I{self.folder}/newer")
        self.conform("views")


class Lacks(KitTest):
    def setUp(self):
        super().setUp()
        self.compile()

    def declare(self, text):
        return "--lacks", self.write("lacks.txt", text.encode())

    def test_without_a_declaration_all_passes_and_the_report_suggests_one(self):
        self.conform("textures")
        line = re.search(r"--lacks:\n +(.*)\nPASSED 2 topics", self.conform("events", "textures"))[1]
        self.assertEqual(line, "toy: images timestamps host-adapter")
        self.assertNotIn("--lacks", self.conform(*self.declare(line), "events", "textures"))

    def test_a_lack_that_is_not_declared_fails_its_tests(self):
        lacks = self.declare("toy: images # timestamps\nother: timestamps\n")
        self.assertIn('add "toy: timestamps"', self.conform(*lacks, "events", status=1))
        unsupported = rows_of(self.conform("events", "views"))["events"][1]
        self.assertEqual(
            rows_of(self.conform(*lacks, "events", "views", status=1))["events"][1:], (0, unsupported)
        )

    def test_every_line_that_matches_the_profile_counts(self):
        lacks = self.declare("x big-*: images\n\nbig-toy:timestamps\ntoy:\n")
        self.conform(*lacks, "--profile", "big-toy", "events", "images")
        self.conform(*lacks, "images", status=1)

    def test_a_topic_in_which_nothing_ran_is_no_pass(self):
        lacks = self.declare("toy: images host-adapter")
        self.assertIn("passed no test", self.conform(*lacks, "textures", status=77))
        self.conform(*lacks, "textures", "image-access", status=77)
        self.assertIn("\nPASSED 1 topic\n", self.conform(*lacks, "textures", "views"))

    def test_what_the_machine_lacks_needs_no_declaration_and_is_no_pass(self):
        if not os.access("/dev/shm", os.W_OK):
            self.skipTest("there is no tmpfs to write to")
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            output = self.conform(
                *self.declare("toy: images"), "--timeout", "100", "file-routes", TMPDIR=folder
            )
        skipped = sum(map(int, re.findall(r"^    (\d+) skipped: the file system", output, re.MULTILINE)))
        self.assertGreater(skipped, 0)
        self.assertRegex(output, rf"\ntotal +\d+ +\d+ +0 +{skipped}\n")

    def test_a_declaration_that_is_no_longer_true_fails(self):
        lacks = self.declare("host: native-context integrated timestamps")
        self.assertIn(
            'lacks "timestamps", but', self.conform(*lacks, "declaration", device="host:0", status=1)
        )

    def test_a_mistake_in_the_file_is_named(self):
        for text, words in [
            ("toy:\nother: imagse", ':2: there is no feature "imagse"'),
            ("toy images", ":1: a line must be"),
            ("host: images", 'no line for "toy"'),
        ]:
            self.assertIn(words, self.conform(*self.declare(text), "views", status=2))
        self.assertIn("No such file", self.conform("--lacks", self.folder / "absent", "views", status=2))


class Report(KitTest):
    def test_it_takes_results_from_the_tests_and_not_from_their_output(self):
        self.compile(UPLOAD, f'puts("[ RUN      ] x\\n[  FAILED  ] x"); {UPLOAD}', "-include", "stdio.h")
        path = self.folder / "results"
        rows = rows_of(self.conform("--results", path, "views", "events"))
        lines = [line.split("\t") for line in path.read_text().splitlines()]
        results = [result for _, result, _, _ in lines]
        self.assertEqual(tuple(map(results.count, ("passed", "unsupported", "failed"))), rows["total"])
        self.assertEqual(results.count("started"), sum(rows["total"]))
        self.assertEqual(
            {(topic, detail) for topic, _, _, detail in lines if detail}, {("events", "timestamps")}
        )

    def test_its_counts_are_those_of_the_topics_run_alone(self):
        self.compile()
        rows = rows_of(self.conform("views", "events", CMOCKA_MESSAGE_OUTPUT="tap"))
        for topic in ("views", "events"):
            alone = self.conform(topic)
            skipped = set(re.findall(r"SKIPPED \] ([a-z_]+)$", alone, re.MULTILINE))
            self.assertEqual(rows[topic], (alone.count("[       OK ]"), len(skipped), 0))
        self.assertGreater(rows["events"][1], 0)

    def test_wrong_bytes_fail_and_are_shown(self):
        self.compile("each->from.offset,", "0,")
        output = self.conform("fills", "engines", "buffers", status=1)
        self.assertGreater(rows_of(output)["buffers"][2], 0)
        self.assertRegex(output, r"\n    \| .*, and should be 0x")
        self.assertRegex(output, r"\nFAILED .*buffers\n$")

    def assert_mishap(self, statement, words, *options):
        self.compile(UPLOAD, f"{statement}; {UPLOAD}")
        output = self.conform(*options, "--jobs", "2", "buffers", "views", status=1)
        self.assertRegex(output, rf"\n    {words}, in [a-z_]+\n    \| buffers on toy:0")
        self.assertEqual(
            {name: counts[2] for name, counts in rows_of(output).items()},
            {"buffers": 1, "views": 1, "total": 2},
        )

    def test_a_crash_fails_its_topic_and_the_others_still_run(self):
        self.assert_mishap("raise(SIGKILL)", r"it died of signal 9 \(.*\)")

    def test_an_early_exit_is_no_pass(self):
        self.assert_mishap("_exit(0)", "it exited with status 0")

    def test_a_hang_is_ended_at_the_time_limit(self):
        self.assert_mishap("for (;;) pause()", "it passed the time limit", "--timeout", "2")

    def test_a_hang_in_attach_is_ended_too(self):
        self.compile("services = offered;", "for (;;) pause();")
        self.assertIn("did not load within the time limit", self.conform("--timeout", "1", status=1))

    def test_an_interrupt_leaves_no_process_and_no_file(self):
        marker = self.folder / "process"
        note = f'FILE *file = fopen("{marker}", "w"); fprintf(file, "%d", getpid()); fclose(file);'
        self.compile(UPLOAD, f"{note} for (;;) pause(); {UPLOAD}")
        words = [self.suite, "--device", "toy:0"]
        with subprocess.Popen(words, env=environment(**self.env), stdout=subprocess.DEVNULL) as suite:
            deadline = time.monotonic() + TIMEOUT
            while not (marker.exists() and marker.read_text()) and time.monotonic() < deadline:
                time.sleep(0.01)
            suite.terminate()
        self.assertEqual(suite.returncode, 128 + signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, int(marker.read_text()), 0)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_what_cannot_run_is_no_pass(self):
        output = self.conform(status=77)
        self.assertIn("no such device", output)
        self.assertIn("adapter toy: ", output)
        self.conform("buffers", status=77)
        self.conform("--required", "buffers", status=1)
        self.assertIn("no other device", self.conform(device="host:0", status=77, MQY_HOST_DEVICES=1))
        self.assertIn("another adapter", self.conform("views", "device-faults", device="host:0", status=77))
        self.assertIn("cannot start", self.conform(device="host:0", status=1, TMPDIR=self.folder / "absent"))

    def test_wrong_usage_is_named(self):
        self.assertIn("--jobs", run(self.suite, "--help"))
        self.assertIn('"qeues"', self.conform("buffers", "qeues", status=2))
        self.assertIn('"0"', self.conform("--jobs", "0", status=2))
        self.assertIn("--fast", self.conform("--fast", status=2))
        self.assertIn("not a device selector", self.conform(device="toy:first", status=2))
        self.assertIn("--device", self.conform(device="", status=2))
