"""Settings: how they may be spelt, what a mistake does, and the limits that none can lift."""

import contextlib
import json
import os
from pathlib import Path

from support import WITH_MISFIT, CommandTest, encode, entry, f32, frame

MIB = 1 << 20


def settings_in(report):
    return {setting["name"]: (setting["value"], setting["origin"]) for setting in report["settings"]}


def cpu_quotas():
    """In CPUs, of this process's cgroups and of those above them."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for folder in (group, *group.parents):
            for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
                root = Path("/sys/fs/cgroup", "" if len(names) == 1 else "cpu", folder)
                with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                    quota, period = map(int, " ".join((root / name).read_text() for name in names).split())
                    if quota > 0:
                        yield quota / period


class Settings(CommandTest):
    def settings(self, env=None, **options):
        return settings_in(self.report("info", "--config", env=env, **options))

    def assert_one_warning(self, env, *phrases):
        """And the settings are then as they are without the variable."""
        done = self.memquay("info", "--config", "--json", env=env)
        self.assertRegex(done.stderr, r"\Amemquay: warning: .*\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
        self.assertEqual(settings_in(json.loads(done.stdout)), self.settings())

    def staging_bytes(self, file_size, **env):
        path = self.write("zeros.safetensors", frame({"w": entry("U8", [file_size], 0, file_size)}))
        os.truncate(path, path.stat().st_size + file_size)
        return self.report("load", path, env=env)["staging_bytes"]

    def test_each_setting_is_listed_with_its_help(self):
        text = self.memquay("info", "--config").stdout
        listed = self.report("info", "--config")["settings"]
        self.assertIn("MQY_IO_THREADS", [setting["name"] for setting in listed])
        for setting in listed:
            self.assertRegex(setting["help"], r"\w")
            self.assertIn(setting["name"], text)
            self.assertIn(setting["help"], text)

    def test_a_value_says_where_it_came_from(self):
        settings = self.settings({"MQY_IO_THREADS": 3, "ONEAPI_DEVICE_SELECTOR": "host:0"})
        self.assertEqual(settings["MQY_IO_THREADS"], ("3", "MQY_IO_THREADS"))
        self.assertEqual(settings["MQY_DEVICES"], ("host:0", "ONEAPI_DEVICE_SELECTOR"))
        self.assertEqual(settings["MQY_LOG"], ("off", "default"))
        names = [prefix + "USE_COPY_ENGINE" for prefix in ("MQY_", "UR_L0_", "SYCL_PI_LEVEL_ZERO_")]
        for first in range(3):
            settings = self.settings(
                {name: f"{first}:{last}" for last, name in enumerate(names) if last >= first}
            )
            self.assertEqual(settings["MQY_USE_COPY_ENGINE"], (f"{first}:{first}", names[first]))

    def test_an_empty_value_is_as_if_unset(self):
        defaults = self.settings()
        for blank in ("", " ", '""'):
            blanks = {name: blank for name in defaults if name != "MQY_ADAPTERS"}
            self.assertEqual(self.settings(blanks), defaults)

    def test_booleans_take_the_usual_spellings(self):
        on, off = ["1", "on", "ON", "True", "yes", " on\r", "'on'"], ["0", "off", "FALSE", "No"]
        for spelling in on + off:
            with self.subTest(spelling):
                device = self.report("info", env={"MQY_HOST_HANDLES": spelling})["devices"][0]
                self.assertEqual("handles" in device["name"], spelling in on)

    def test_sizes_take_the_usual_spellings(self):
        def staging(spelling):
            return self.staging_bytes(1, MQY_IO_THREADS=1, MQY_SLOT_SIZE=spelling)

        expected = 3 * staging(MIB // 2)
        self.assertGreater(expected, 0)
        for spelling in ("1572864", "1572864B", "1536K", "1536kb", "1.5M", "1.5 MiB", "1.5Mi", "1.572864e6"):
            with self.subTest(spelling):
                self.assertEqual(staging(spelling), expected)

    def test_a_bad_value_that_only_tunes_gets_one_warning_and_the_default(self):
        for name, values, accepted in [
            ("MQY_IO_THREADS", ["0", "-1", "many", "2.5", "100000", str(2**64 + 4)], "a whole number"),
            ("MQY_SLOT_SIZE", ["1", "1T", "2X", "1,5M"], "a size"),
            ("MQY_HOST_HANDLES", ["2", "maybe"], "on/off"),
            ("MQY_LOG", ["loud"], "debug"),
            ("UR_L0_USE_COPY_ENGINE", ["3:1", "-2:0", "1:", ":", "0:1:2", "main"], "a range"),
            ("SYCL_PI_LEVEL_ZERO_USE_COPY_ENGINE_FOR_FILL", ["maybe", "1x", "-", "9" * 30], "on/off"),
            ("MQY_USE_COMPUTE_ENGINE", ["32", "0:1", "on"], "-1 for all"),
        ]:
            for value in values:
                with self.subTest(name, value=value):
                    self.assert_one_warning({name: value}, f'{name} is "{value}"', accepted)

    def test_a_limit_that_cannot_be_read_fails_a_load_and_info_shows_it(self):
        model = self.write("model.safetensors", encode({"w": f32(1)}))
        soft_limits = [f"MQY_{tier}_SOFT_LIMIT" for tier in ("DEVICE", "PINNED", "SYSTEM")]
        maxima = [f"MQY_POOL_MAX_CACHED{pool}" for pool in ("", "_PINNED", "_SYSTEM")]
        for name in soft_limits + maxima:
            with self.subTest(name):
                env = {name: "eight gigs"}
                said = self.assert_fails(["load", model], f'{name} is "eight gigs"', "8e9", env=env)
                problem = said.removeprefix("memquay: ").strip()
                self.assertEqual(
                    self.report("info", env=env)["problems"], [{"setting": name, "problem": problem}]
                )
                self.assertIn(problem, self.memquay("info", env=env).stdout)
        for value in ("0.8", "0%", "101%", "-1", "1e-12G", "inf", f"{2**24}T", "8" * 9000):
            with self.subTest(value[:20]):
                self.assert_fails(["load", model], "but takes", env={"MQY_DEVICE_SOFT_LIMIT": value})

    def test_a_share_of_an_unknown_size_is_refused(self):
        model = self.write("model.safetensors", encode({"w": f32(1)}))
        env = {**WITH_MISFIT, "MISFIT": "no-size", "MQY_DEVICE_SOFT_LIMIT": "80%"}
        self.assert_fails(["load", model], "is not known", env=env)

    def test_a_misspelt_name_gets_one_warning_with_the_right_name(self):
        self.assert_one_warning({"MQY_IO_THREAD": 3}, "MQY_IO_THREAD is not", "did you mean MQY_IO_THREADS?")
        self.assert_one_warning({"MQY_DEVICE": "host"}, "did you mean MQY_DEVICES?")
        self.assert_one_warning({"MQY_XYZZY_PLUGH": 1}, "MQY_XYZZY_PLUGH is not", "info --config")

    def test_the_log_goes_to_stderr_from_its_level_up(self):
        done = self.memquay("info", "--json", env={"MQY_LOG": "INFO"})
        self.assertIn("memquay: info: adapter host", done.stderr)
        self.assertEqual(json.loads(done.stdout), self.report("info", env={"MQY_LOG": "warning"}))

    def default_threads(self, cpu_count):
        cpus = sorted(os.sched_getaffinity(0))[:cpu_count]
        return int(self.settings(preexec_fn=lambda: os.sched_setaffinity(0, cpus))["MQY_IO_THREADS"][0])

    def test_one_cpu_still_gets_two_threads(self):
        self.assertEqual(self.default_threads(1), 2)

    def test_default_threads_follow_the_affinity_mask(self):
        if min([len(os.sched_getaffinity(0)), *cpu_quotas()]) < 4:
            self.skipTest("it needs 4 CPUs, within the CPU quota")
        self.assertEqual([self.default_threads(count) for count in (2, 3, 4)], [2, 3, 4])

    def test_staging_stays_under_128_mib_whatever_the_settings(self):
        for threads, slot_size in [(None, None), (1, "32M"), (2, "32M"), (7, "32M"), (64, "32M"), (64, None)]:
            with self.subTest(threads=threads, slot_size=slot_size):
                staging = self.staging_bytes(256 * MIB, MQY_IO_THREADS=threads, MQY_SLOT_SIZE=slot_size)
                self.assertGreater(staging, 0)
                self.assertLess(staging, 128 * MIB)
