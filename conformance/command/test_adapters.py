"""The command on the CUDA, Level Zero and OpenCL adapters."""

import os
import struct

from support import BUILD, SOFTWARE_LEVEL_ZERO, SOURCE, CommandTest, Tensor, encode, needs_adapter

POCL = {
    "MQY_ADAPTERS": "opencl",
    "MQY_DEVICES": "opencl:cpu",
    "OCL_ICD_VENDORS": f"{BUILD}/pocl-vendors/",
    "POCL_CACHE_DIR": BUILD / "pocl-cache",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={SOURCE}/conformance/pocl.supp",
}


class AdapterTest(CommandTest):
    def check_conversion_and_bench(self, env):
        """A kernel that failed to build would give a warning."""
        env = {**env, "MQY_LOG": "warning"}
        path = self.write("w.safetensors", encode({"w": Tensor("BF16", [3], b"\x80\x3f\x00\xc0\x00\x3f")}))
        tensors, _ = self.round_trip(path, "--dtype", "F32", env=env)
        self.assertEqual(struct.unpack("<3f", tensors["w"].data), (1, -2, 0.5))
        rows = self.report("bench", "--size", "1M", "--runs", "1", "--folder", ".", env=env)["rows"]
        self.assertEqual({row["checked"] for row in rows}, {True})


@needs_adapter("level_zero")
class LevelZero(AdapterTest):
    def test_it_converts_on_the_device_and_has_a_baseline(self):
        self.check_conversion_and_bench(SOFTWARE_LEVEL_ZERO)

    def test_sub_devices_are_listed_only_where_a_selector_asks(self):
        for selector, expected in [
            ("", "level_zero:0 host:0"),
            ("level_zero:*", "level_zero:0"),
            ("level_zero:1", ""),
            ("level_zero:0.1", "level_zero:0.1"),
            ("level_zero:0,0.0", "level_zero:0 level_zero:0.0"),
            ("*:*.*", "level_zero:0.0 level_zero:0.1"),
            ("level_zero:gpu.*;!level_zero:0.0", "level_zero:0.1"),
            ("*:*.*;*:cpu;!level_zero:0", "host:0"),
            ("!level_zero:0.0", "level_zero:0 host:0"),
            ("level_zero:0.2,0.0.0", ""),
        ]:
            with self.subTest(selector):
                env = {**SOFTWARE_LEVEL_ZERO, "MEMQUAY_ZE_PROFILE": "pvc", "ONEAPI_DEVICE_SELECTOR": selector}
                devices = self.report("info", env=env)["devices"]
                self.assertEqual(" ".join(device["selector"] for device in devices), expected)

    def test_info_says_which_devices_have_images(self):
        for profile, expected in [("dg2", True), ("pvc", False)]:
            env = {**SOFTWARE_LEVEL_ZERO, "MEMQUAY_ZE_PROFILE": profile, "MQY_DEVICES": "level_zero:0"}
            self.assertIs(self.report("info", env=env)["devices"][0]["images"], expected)
            self.assertEqual(", images" in self.memquay("info", env=env).stdout, expected)

    def test_without_a_driver_it_is_skipped_with_the_reason(self):
        env = {**SOFTWARE_LEVEL_ZERO, "ZE_ENABLE_ALT_DRIVERS": self.folder / "absent.so"}
        self.assertIn("found no driver", self.report("info", env=env)["adapters"][0]["skip_reason"])


@needs_adapter("cuda")
class Cuda(AdapterTest):
    def rows_of(self, *groups):
        env = {
            "MQY_ADAPTERS": "cuda",
            "LD_LIBRARY_PATH": f"{BUILD}/test-drivers/cuda:{os.environ.get('LD_LIBRARY_PATH', '')}",
            "ASAN_OPTIONS": "intercept_tls_get_addr=0",
        }
        only = [f"--only={group}" for group in groups]
        report = self.report("bench", "--size", "4M", "--runs", "1", "--folder", ".", *only, env=env)
        self.assertEqual(report["skipped"], [])
        return report["rows"]

    def test_its_baseline_has_a_pool_and_launches(self):
        self.assertEqual([row["checked"] for row in self.rows_of("images", "pools", "launches")], [True] * 8)

    def test_its_baseline_copies_both_ways_at_once(self):
        self.assertIn("the driver, both ways at once", [row["name"] for row in self.rows_of("eviction")])


@needs_adapter("opencl")
class OpenCl(AdapterTest):
    def test_it_converts_on_the_device_and_has_a_baseline(self):
        self.check_conversion_and_bench(POCL)

    def test_without_a_platform_it_is_skipped_with_the_reason(self):
        env = {**POCL, "OCL_ICD_VENDORS": self.folder, "OCL_ICD_FILENAMES": None}
        self.assertIn("no OpenCL platform", self.report("info", env=env)["adapters"][0]["skip_reason"])
