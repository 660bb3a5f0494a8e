"""The command on the CUDA, Level Zero and OpenCL adapters."""

import json
import os
import re
import struct
import subprocess

from support import (
    BUILD,
    SOFTWARE_LEVEL_ZERO,
    SOURCE,
    CommandTest,
    Tensor,
    decode,
    encode,
    environment,
    needs_adapter,
)

POCL = {
    "MQY_ADAPTERS": "opencl",
    "MQY_DEVICES": "opencl:cpu",
    "OCL_ICD_VENDORS": f"{BUILD}/pocl-vendors/",
    "POCL_CACHE_DIR": BUILD / "pocl-cache",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={SOURCE}/conformance/pocl.supp",
}
STANDIN_CUDA = {
    "MQY_ADAPTERS": "cuda,host",
    "LD_LIBRARY_PATH": f"{BUILD}/test-drivers/cuda:{os.environ.get('LD_LIBRARY_PATH', '')}",
}
STANDIN_OPENCL = {"MQY_ADAPTERS": "opencl", "LD_LIBRARY_PATH": BUILD / "test-drivers/opencl"}


class AdapterTest(CommandTest):
    def check_conversion(self, env):
        """Returns what was logged as a warning."""
        tensors = {f"w{i}": Tensor("BF16", [3], b"\x80\x3f\x00\xc0\x00\x3f") for i in range(3)}
        path = self.write("w.safetensors", encode(tensors))
        words = ["load", path, "--dtype", "F32", "--save", "out"]
        done = self.memquay(*words, env={**env, "MQY_LOG": "warning"})
        loaded, _ = decode((self.folder / "out").read_bytes())
        self.assertEqual(
            [struct.unpack("<3f", tensor.data) for tensor in loaded.values()], [(1, -2, 0.5)] * 3
        )
        return done.stderr

    def check_without_kernels(self, device, profile, env, *topics):
        """The load is tried once, and the suite's topics that use kernels get the same bytes."""
        self.assertEqual(self.check_conversion({**env, "MQY_DEVICES": device}).count("slower"), 1)
        kernel_topics = ("blocks", "conversion", "fills", "rects")
        done = subprocess.run(
            [BUILD / "bin/memquay-conformance", "--device", device, *kernel_topics, *topics],
            env=environment(**env, MEMQUAY_LACKS=SOURCE / "conformance/lacks.txt", MEMQUAY_PROFILE=profile),
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def assert_skipped(self, env, words, is_broken):
        """Only a driver that is broken gets a warning."""
        done = self.memquay("info", "--json", env=env)
        self.assertRegex(json.loads(done.stdout)["adapters"][0]["skip_reason"], words)
        self.assertEqual("cannot start" in done.stderr, is_broken, done.stderr)

    def check_conversion_and_bench(self, env):
        """A kernel that failed to build would give a warning."""
        self.assertEqual(self.check_conversion(env), "")
        env = {**env, "MQY_LOG": "warning"}
        rows = self.report("bench", "--size", "1M", "--runs", "1", "--folder", ".", env=env)["rows"]
        self.assertEqual({row["checked"] for row in rows}, {True})


@needs_adapter("level_zero")
class LevelZero(AdapterTest):
    def test_it_converts_on_the_device_and_has_a_baseline(self):
        self.check_conversion_and_bench(SOFTWARE_LEVEL_ZERO)

    def test_without_kernels_it_gives_the_same_bytes(self):
        env = {**SOFTWARE_LEVEL_ZERO, "MEMQUAY_ZE_REFUSE_KERNELS": 1}
        self.check_without_kernels("level_zero:0", "ze-no-kernels", env, "interop")

    def test_a_driver_that_does_not_start_is_reported_in_its_own_words(self):
        env = {**SOFTWARE_LEVEL_ZERO, "MEMQUAY_ZE_REFUSE_START": 1}
        self.assert_skipped(env, "ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE", True)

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
        env = {**STANDIN_CUDA, "MQY_ADAPTERS": "cuda"}
        only = [f"--only={group}" for group in groups]
        report = self.report("bench", "--size", "4M", "--runs", "1", "--folder", ".", *only, env=env)
        self.assertEqual(report["skipped"], [])
        return report["rows"]

    def test_without_kernels_it_gives_the_same_bytes(self):
        self.check_without_kernels(
            "cuda:0", "cuda-standin", {**STANDIN_CUDA, "MEMQUAY_CUDA_FAIL": "209 cuModuleLoad"}, "images"
        )

    def test_info_says_which_devices_page_and_share(self):
        for variables, expected in [
            ({}, ["paging", "sharing"]),
            ({"MEMQUAY_CUDA_FAIL": "801 cuDeviceGetUuid"}, ["paging"]),
            ({"MEMQUAY_CUDA_PROFILE": "old"}, []),
            ({"MQY_ADAPTERS": "host"}, ["paging", "sharing"]),
            ({"MQY_ADAPTERS": "host", "MQY_HOST_HANDLES": "1"}, []),
        ]:
            with self.subTest(variables):
                env = {**STANDIN_CUDA, "MQY_ADAPTERS": "cuda", **variables}
                device = self.report("info", env=env)["devices"][0]
                self.assertEqual([name for name in ("paging", "sharing") if device[name]], expected)
                self.assertIn(", ".join(["images", *expected]) + "\n", self.memquay("info", env=env).stdout)

    def test_a_module_that_lacks_a_kernel_is_not_used(self):
        said = self.check_conversion({**STANDIN_CUDA, "MEMQUAY_CUDA_FAIL": "500 cuModuleGetFunction"})
        self.assertIn("CUDA error 500", said)

    def test_a_driver_for_cuda_12_0_gets_kernels(self):
        record = self.folder / "record"
        env = {**STANDIN_CUDA, "MEMQUAY_CUDA_PROFILE": "old", "MEMQUAY_DRIVER_RECORD": record}
        self.assertEqual(self.check_conversion(env), "")
        self.assertIn("op=kernel:", record.read_text())

    def test_it_has_ptx_for_the_toolkits_oldest_architecture(self):
        nvcc = re.search(r"MEMQUAY_NVCC:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
        oldest = min(
            map(int, re.findall(r"\d+", subprocess.check_output([nvcc, "--list-gpu-code"], text=True)))
        )
        adapter = (BUILD / "lib/libmemquay-adapter-cuda.so").read_bytes()
        self.assertEqual(re.findall(rb"\n\.target sm_(\d+)", adapter), [b"%d" % oldest] * 2)

    def test_file_pages_are_pinned_only_where_that_locks_them(self):
        tensor = Tensor("U8", [5 << 20], bytes(range(256)) * (5 << 12))
        path = self.write("w.safetensors", encode({"w": tensor}))
        for profile, expected in [("peers", True), ("coherent", False)]:
            env = {**STANDIN_CUDA, "MEMQUAY_CUDA_PROFILE": profile, "MQY_FILE_ROUTE": "mapped"}
            self.assertEqual("mapped" in self.memquay("load", path, "--verify", env=env).stdout, expected)

    def test_an_absent_device_is_told_from_a_broken_driver(self):
        for result, words in [
            (34, "stub"),
            (100, "found no device"),
            (803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ]:
            self.assert_skipped(
                {**STANDIN_CUDA, "MEMQUAY_CUDA_FAIL": f"{result} cuInit"}, words, result == 803
            )

    def test_a_library_that_is_there_but_unfit_is_broken(self):
        other_library = (BUILD / "lib/libmemquay-adapter-host.so").read_bytes()
        for content, words in [(b"", "file too short"), (other_library, "cuInit")]:
            self.write("libcuda.so.1", content)
            self.assert_skipped(
                {**STANDIN_CUDA, "LD_LIBRARY_PATH": self.folder}, f"too old or broken: .*{words}", True
            )

    def test_its_baseline_has_a_pool_and_launches(self):
        self.assertEqual([row["checked"] for row in self.rows_of("images", "pools", "launches")], [True] * 11)

    def test_its_baseline_copies_both_ways_at_once(self):
        self.assertIn("the driver, both ways at once", [row["name"] for row in self.rows_of("eviction")])


@needs_adapter("opencl")
class OpenCl(AdapterTest):
    def test_it_converts_on_the_device_and_has_a_baseline(self):
        self.check_conversion_and_bench(POCL)

    def test_without_kernels_it_gives_the_same_bytes(self):
        env = {
            **POCL,
            "MQY_ADAPTERS": "opencl,host",
            "MQY_DEVICES": None,
            "POCL_EXTRA_BUILD_FLAGS": "-no-such-option",
        }
        self.check_without_kernels("opencl:0", "pocl", env)

    def test_an_accelerator_is_no_gpu_and_a_broken_platform_hides_no_other(self):
        env = {**STANDIN_OPENCL, "MEMQUAY_OPENCL_PLATFORMS": "abcnog"}
        kinds = {device["selector"]: device["kind"] for device in self.report("info", env=env)["devices"]}
        self.assertEqual(kinds, {"opencl:0": "accelerator", "opencl:1": "cpu", "opencl:2": "gpu"})

    def test_a_broken_platform_is_reported_where_a_cpu_takes_its_place(self):
        for platforms, selector, warnings in [
            ("bc", "", 1),
            ("bc", "gpu", 1),
            ("bc", "cpu", 0),
            ("nc", "", 0),
        ]:
            env = {**STANDIN_OPENCL, "MEMQUAY_OPENCL_PLATFORMS": platforms, "MQY_DEVICES": selector}
            said = self.memquay("info", env=env).stderr
            self.assertEqual(said.count("clGetDeviceIDs gave error -5"), warnings, (platforms, selector))

    def test_an_absent_device_is_told_from_a_broken_driver(self):
        for platforms, words, is_broken in [
            ("", "no OpenCL platform", False),
            ("n", "no devices", False),
            ("nb", "clGetDeviceIDs", True),
            ("o", "older than OpenCL 1.2", True),
            (None, "clGetPlatformIDs", True),
        ]:
            self.assert_skipped({**STANDIN_OPENCL, "MEMQUAY_OPENCL_PLATFORMS": platforms}, words, is_broken)

    def test_without_a_platform_it_is_skipped_with_the_reason(self):
        env = {**POCL, "OCL_ICD_VENDORS": self.folder, "OCL_ICD_FILENAMES": None}
        self.assertIn("no OpenCL platform", self.report("info", env=env)["adapters"][0]["skip_reason"])
