"""For each engine setting, the software drivers' own record of which engine did the work."""

import json
import os
import re
import unittest

from support import BUILD, SOFTWARE_LEVEL_ZERO, CommandTest, needs_adapter

STAND_IN = BUILD / "test-drivers/cuda"

# The commands of suite/queues/engine_tour.c, by their sizes.
STEPS = {
    100001: "write",
    100002: "write 2",
    100003: "write 3",
    100004: "write 4",
    100005: "read",
    106: "small write",
    100007: "copy",
    100009: "fill 1",
    100012: "fill 4",
    100016: "fill 4 askew",
    100032: "fill 32",
    100040: "narrow rect",
    100100: "wide rect",
    100200: "file",
    4 * 2**20 + 1: "mapped file",
    100300: "conversion",
    100401: "second queue",
    100500: "migration",
}
ON_LINK = {"write", "write 2", "write 3", "write 4", "read", "small write", "wide rect", "file", "migration"}
OWN, UNIFIED, SYCL = "MQY_", "UR_L0_", "SYCL_PI_LEVEL_ZERO_"
COMPUTE, COPY = 1, 2


class Tour(CommandTest):
    program = BUILD / "bin/memquay-conformance"

    def tour(self, device, env, queue=None, partner="host:0"):
        """Each step's line of the record. The stats and the log must agree with it."""
        record = self.folder / "record"
        record.unlink(missing_ok=True)
        env = {"MEMQUAY_DRIVER_RECORD": record, "MQY_LOG": "debug", "MEMQUAY_TOUR_QUEUE": queue, **env}
        done = self.memquay("--device", device, "--with", partner, "engine-tour", self.folder, env=env)
        lines = [dict(field.split("=") for field in line.split()) for line in record.read_text().splitlines()]
        steps = {STEPS[int(line["bytes"])]: line for line in lines if int(line["bytes"]) in STEPS}
        self.log = done.stderr
        logged = re.findall(rf"debug: {device}: .*, (\d+) bytes: (copy|compute) engine (\d+)", self.log)
        for size, kind, index in logged:
            if line := steps.get(STEPS.get(int(size))):
                first_link = 1 if line["engine"] == "link" else 0
                recorded = (
                    "compute" if line["engine"] == "compute" else "copy",
                    first_link + int(line["index"]),
                )
                self.assertEqual((kind, int(index)), recorded, size)
        kinds = [kind for size, kind, _ in logged if size != "100500"]
        self.assertEqual(json.loads(done.stdout), {kind: kinds.count(kind) for kind in ("copy", "compute")})
        self.assertGreaterEqual(len(kinds), len(STEPS) - 2)
        return steps

    def assert_on_copy_engines(self, steps, expected):
        """And all of the others on a compute engine."""
        self.assertEqual(set(steps) - {"mapped file", "file"}, set(STEPS.values()) - {"mapped file", "file"})
        actual = {name for name, line in steps.items() if line["engine"] != "compute"}
        self.assertEqual(actual - {"mapped file"}, expected)


@needs_adapter("level_zero")
class LevelZero(Tour):
    def run_on(self, profile, env=None, device="level_zero:0", **options):
        defaults = {"MEMQUAY_ZE_PROFILE": profile, "MQY_FILE_ROUTE": "buffered"}
        return self.tour(device, {**SOFTWARE_LEVEL_ZERO, **defaults, **(env or {})}, **options)

    def engines_of(self, steps, *names):
        return [steps[name]["engine"] + steps[name]["index"] for name in names]

    def test_by_default_the_link_is_the_main_engines_and_the_rest_computes(self):
        steps = self.run_on("pvc")
        self.assert_on_copy_engines(steps, ON_LINK)
        self.assertEqual(set(self.engines_of(steps, *steps)), {"main0", "compute0"})
        self.assertEqual((steps["file"]["from"], steps["conversion"]["from"]), ("host", "host"))
        kernels = [steps[name]["op"] for name in ("fill 32", "narrow rect", "conversion")]
        self.assertEqual(kernels, ["kernel:fill", "kernel:copy_rect", "kernel:convert"])

    def test_an_integrated_device_computes_all_and_reads_files_in_place(self):
        steps = self.run_on("integrated")
        self.assert_on_copy_engines(steps, set())
        self.assertNotIn("file", steps)
        self.assertIn("straight to memory", self.log)

    def test_each_name_of_the_d2d_setting_moves_device_copies(self):
        for prefix, value in [(OWN, "1"), (UNIFIED, "on"), (UNIFIED, "2"), (SYCL, "-1")]:
            with self.subTest(prefix, value=value):
                steps = self.run_on("dg2", {prefix + "USE_COPY_ENGINE_FOR_D2D_COPY": value})
                self.assert_on_copy_engines(steps, ON_LINK | {"copy"})

    def test_the_first_name_that_is_set_wins(self):
        for values, is_on in [
            ("0 1 1", False),
            ("_ 0 1", False),
            ("_ 1 0", True),
            ("1 0 0", True),
            ("_ _ _", False),
        ]:
            with self.subTest(values):
                named = zip((OWN, UNIFIED, SYCL), values.split())
                env = {prefix + "USE_COPY_ENGINE_FOR_D2D_COPY": value.strip("_") for prefix, value in named}
                self.assertEqual(self.run_on("dg2", env)["copy"]["engine"], "main" if is_on else "compute")

    def test_a_peer_copy_follows_the_d2d_setting_and_strangers_use_the_link(self):
        for profile, setting, expected in [
            ("peers", "0", ("compute", "peer")),
            ("peers", "1", ("main", "peer")),
            ("strangers", "0", ("main", "host")),
        ]:
            with self.subTest(profile, setting=setting):
                env = {"UR_L0_USE_COPY_ENGINE_FOR_D2D_COPY": setting}
                line = self.run_on(profile, env, partner="level_zero:1")["migration"]
                self.assertEqual((line["device"], line["engine"], line["from"]), ("0", *expected))

    def test_the_fill_setting_applies_where_the_pattern_fits(self):
        env = {"UR_L0_USE_COPY_ENGINE_FOR_FILL": "1"}
        self.assert_on_copy_engines(self.run_on("dg2", env), ON_LINK | {"fill 1", "fill 4"})
        self.assert_on_copy_engines(self.run_on("pvc", env), ON_LINK | {"fill 1"})

    def test_copy_engines_can_be_turned_off_whatever_else_is_on(self):
        others = {"MQY_USE_COPY_ENGINE_FOR_D2D_COPY": "1", "MQY_USE_COPY_ENGINE_FOR_FILL": "1"}
        for name, value in [
            ("UR_L0_USE_COPY_ENGINE", "0"),
            ("SYCL_PI_LEVEL_ZERO_USE_COPY_ENGINE", "-1"),
            ("MQY_USE_COPY_ENGINE", "-1:-1"),
            ("UR_L0_USE_COPY_ENGINE_FOR_IN_ORDER_QUEUE", "0"),
        ]:
            with self.subTest(name):
                self.assert_on_copy_engines(self.run_on("pvc", {name: value, **others}), set())

    def test_a_range_of_copy_engines_is_taken_in_turn(self):
        for value, expected in [
            ("1", ["main0", "link0", "link1", "link2"]),
            ("2:4", ["link1", "link2", "link3", "link1"]),
            ("0:1", ["main0", "link0", "main0", "link0"]),
            ("7:99", ["link6"] * 4),
        ]:
            with self.subTest(value):
                steps = self.run_on("pvc", {"UR_L0_USE_COPY_ENGINE": value})
                self.assertEqual(self.engines_of(steps, "write", "write 2", "write 3", "write 4"), expected)

    def test_the_compute_engine_is_the_one_named_or_another_for_each_queue(self):
        steps = self.run_on("dg2", {"UR_L0_USE_COMPUTE_ENGINE": "2"})
        self.assertEqual(set(self.engines_of(steps, *steps)), {"main0", "compute2"})
        steps = self.run_on("dg2", {"SYCL_PI_LEVEL_ZERO_USE_COMPUTE_ENGINE": "-1"})
        first, conversion, second = self.engines_of(steps, "copy", "conversion", "second queue")
        self.assertEqual(first, conversion)
        self.assertNotEqual(first, second)

    def test_engines_that_the_device_lacks_are_named_in_the_log(self):
        steps = self.run_on("dg2", {"UR_L0_USE_COMPUTE_ENGINE": "9", "UR_L0_USE_COPY_ENGINE": "3:4"})
        self.assertEqual(set(self.engines_of(steps, *steps)), {"compute0"})
        self.assertRegex(self.log, "warning: .* not engine 9")
        self.assertRegex(self.log, "warning: .* none in 3:4")

    def test_a_queue_overrides_the_settings(self):
        steps = self.run_on("pvc", queue=f"{COMPUTE} {COPY} {COPY} 0x8 0x4")
        self.assert_on_copy_engines(steps, {"copy", "fill 1"})
        self.assertEqual(set(self.engines_of(steps, *steps)), {"link1", "compute3"})
        steps = self.run_on("dg2", {"UR_L0_USE_COPY_ENGINE": "0"}, queue=f"0 {COPY} 0 0 0")
        self.assert_on_copy_engines(steps, {"copy"})
        steps = self.run_on("integrated", queue=f"{COPY} 0 0 0 0")
        self.assert_on_copy_engines(steps, ON_LINK - {"file"} | {"narrow rect"})

    def test_a_sub_device_works_on_its_own_engines(self):
        steps = self.run_on("pvc", device="level_zero:0.1")
        self.assertEqual({line["device"] for line in steps.values()}, {"0.1"})

    def test_file_pages_are_imported_where_the_driver_can_and_cores_are_few(self):
        few = {"MQY_FILE_ROUTE": None, "MQY_IO_THREADS": 2}
        steps = self.run_on("dg2", few)
        self.assertEqual((steps["mapped file"]["engine"], steps["mapped file"]["from"]), ("main", "imported"))
        self.assertEqual(steps["file"]["from"], "host")
        self.assertEqual(self.run_on("dg2", {"MQY_FILE_ROUTE": "mapped"})["file"]["from"], "imported")
        for profile, env in [
            ("pvc", {}),
            ("dg2", {"MEMQUAY_ZE_REFUSE_IMPORTS": 1}),
            ("dg2", {"MQY_IO_THREADS": 16}),
        ]:
            with self.subTest(profile, env=env):
                self.assertNotIn("mapped file", self.run_on(profile, {**few, **env}))
                self.assertNotIn("route: mapped", self.log)


@unittest.skipUnless(STAND_IN.exists(), "this build has no CUDA adapter")
class Cuda(Tour):
    def run_with(self, env=None, **options):
        path = f"{STAND_IN}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        return self.tour(
            "cuda:0", {"MQY_ADAPTERS": "cuda,host", "LD_LIBRARY_PATH": path, **(env or {})}, **options
        )

    def test_by_default_the_link_is_the_drivers_and_the_rest_our_kernels(self):
        self.assert_on_copy_engines(self.run_with(), ON_LINK)

    def test_the_settings_give_device_copies_and_fills_to_the_driver(self):
        steps = self.run_with(
            {"UR_L0_USE_COPY_ENGINE_FOR_D2D_COPY": "1", "MQY_USE_COPY_ENGINE_FOR_FILL": "on"}
        )
        self.assert_on_copy_engines(steps, ON_LINK | {"copy", "fill 1", "fill 4"})

    def test_without_copy_engines_the_driver_keeps_what_kernels_cannot_reach(self):
        steps = self.run_with({"MQY_USE_COPY_ENGINE": "0"}, partner="cuda:1")
        self.assert_on_copy_engines(steps, {"small write", "migration"})
