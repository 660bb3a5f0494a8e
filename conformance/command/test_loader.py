"""Where adapters are found, why they are skipped, and which devices are selected."""

import shutil

from support import BUILD, TEST_ADAPTERS, WITH_MISFIT, CommandTest, encode, f32

HOST = BUILD / "lib/libmemquay-adapter-host.so"
MINIMAL = TEST_ADAPTERS / "libmemquay-adapter-minimal.so"


class Search(CommandTest):
    """On a copy of the build with the host adapter alone, so that the machine's GPUs play no part."""

    def setUp(self):
        super().setUp()
        self.library = self.folder / "lib"
        others = {path.name for path in HOST.parent.glob("libmemquay-adapter-*")} - {HOST.name}
        shutil.copytree(HOST.parent, self.library, symlinks=True, ignore=lambda *_: others)
        (self.folder / "bin").mkdir()
        self.program = shutil.copy(self.program, self.folder / "bin")
        self.host = self.library / HOST.name

    def loaded(self, **env):
        adapters = self.report("info", env={"MQY_ADAPTERS": None, "LD_LIBRARY_PATH": None, **env})["adapters"]
        return [adapter["path"] for adapter in adapters if adapter["loaded"]]

    def assert_loads(self, paths, **env):
        self.assertEqual(self.loaded(**env), [str(path) for path in paths])

    def test_adapters_beside_the_library_are_found(self):
        self.assert_loads([self.host], MQY_ADAPTERS="", MQY_ADAPTER_PATH="")
        self.assert_loads([self.host, shutil.copy(MINIMAL, self.library)])

    def test_the_working_folder_is_never_searched(self):
        shutil.copy(MINIMAL, self.folder)
        self.assert_loads([self.host], MQY_ADAPTER_PATH=":")
        self.assert_loads([], MQY_ADAPTERS=MINIMAL.name)

    def test_the_adapter_path_is_searched_in_order_and_first(self):
        first = self.write(f"z é/{MINIMAL.name}", MINIMAL.read_bytes())
        second = self.write(f"a/{HOST.name}", HOST.read_bytes())
        self.assert_loads([first, second], MQY_ADAPTER_PATH=f"{first.parent}:{second.parent}")

    def test_a_missing_folder_in_the_path_does_no_harm(self):
        self.assert_loads([self.host], MQY_ADAPTER_PATH=self.folder / "absent")

    def test_only_the_chosen_adapters_are_loaded(self):
        for chosen in ("minimal", MINIMAL.name, MINIMAL):
            self.assert_loads([MINIMAL], MQY_ADAPTERS=chosen, MQY_ADAPTER_PATH=TEST_ADAPTERS)
        for chosen in ("minimal,host", "minimal:host", " minimal , host, host,"):
            self.assert_loads([MINIMAL, self.host], MQY_ADAPTERS=chosen, MQY_ADAPTER_PATH=TEST_ADAPTERS)


class Skipping(CommandTest):
    def assert_skipped(self, phrase, env):
        """The second adapter is skipped for that reason, and the host's goes on working."""
        report = self.report("info", env=env)
        host, other = report["adapters"]
        self.assertEqual((host["loaded"], host["skip_reason"]), (True, None))
        self.assertEqual((other["loaded"], other["device_count"]), (False, 0))
        self.assertIn(phrase, other["skip_reason"])
        self.assertEqual([device["selector"] for device in report["devices"]], ["host:0"])
        self.assertIn(f"skipped: {other['skip_reason']}", self.memquay("info", env=env).stdout)

    def test_a_broken_file_is_skipped_and_named(self):
        for content, cause in [
            (b"", "is not a shared object"),
            (b"junk\n" * 100, "is not a shared object"),
            (MINIMAL.read_bytes()[:100], "is cut short"),
            (MINIMAL.read_bytes()[:5000], "is cut short"),
        ]:
            with self.subTest(size=len(content)):
                path = self.write("libmemquay-adapter-broken.so", content)
                self.assert_skipped(f"{path}: {cause}", {"MQY_ADAPTERS": f"host,{path}"})

    def test_a_library_that_is_no_adapter_is_skipped(self):
        env = {"MQY_ADAPTERS": f"host,{BUILD}/lib/libmemquay-checkpoint.so"}
        self.assert_skipped("does not export mqy_adapter_entry", env)

    def test_an_adapter_that_does_not_exist_is_skipped(self):
        self.assert_skipped("No such file", {"MQY_ADAPTERS": "host,absent"})

    def test_another_major_version_is_skipped_before_it_attaches(self):
        self.assert_skipped("but this library has", {**WITH_MISFIT, "MISFIT": "other-major"})

    def test_a_missing_driver_is_reported_in_the_adapters_words(self):
        self.assert_skipped("its driver is missing", {**WITH_MISFIT, "MISFIT": "no-driver"})

    def test_an_empty_slot_is_named(self):
        self.assert_skipped("slot copy", {**WITH_MISFIT, "MISFIT": "empty-slot"})

    def test_a_second_adapter_of_one_name_is_skipped(self):
        twin = self.write("libmemquay-adapter-twin.so", HOST.read_bytes())
        self.assert_skipped(f"host is already loaded, from {HOST}", {"MQY_ADAPTERS": f"host,{twin}"})

    def test_a_newer_minor_version_is_loaded(self):
        misfit = self.report("info", env=WITH_MISFIT)["adapters"][1]
        self.assertEqual((misfit["name"], misfit["loaded"]), ("misfit", True))


class Selection(CommandTest):
    """Among two host devices, and two of the misfit adapter, which calls them GPUs."""

    EVERY_DEVICE = "misfit:0 misfit:1 host:0 host:1"

    def setUp(self):
        super().setUp()
        self.env = {**WITH_MISFIT, "MQY_HOST_DEVICES": 2}
        self.model = self.write("model.safetensors", encode({"w": f32(1)}))

    def selected(self, **env):
        devices = self.report("info", env={**self.env, **env})["devices"]
        return " ".join(device["selector"] for device in devices)

    def device_used(self, *words, **env):
        return self.report("load", self.model, *words, env={**self.env, **env})["device"]

    def test_gpus_come_first(self):
        self.assertEqual(self.selected(), self.EVERY_DEVICE)
        self.assertEqual(self.device_used(), "misfit:0")

    def test_selectors_pick_and_discard_devices(self):
        for selector, expected in [
            ("*:*", self.EVERY_DEVICE),
            ("host", "host:0 host:1"),
            (" HOST : 1 ", "host:1"),
            ("host:0,1", "host:0 host:1"),
            ("*:gpu", "misfit:0 misfit:1"),
            ("*:cpu", "host:0 host:1"),
            ("host:1;misfit:0;", "misfit:0 host:1"),
            ("!misfit:*", "host:0 host:1"),
            ("*:*;!*:0", "misfit:1 host:1"),
            ("level_zero:0.1;opencl:fpga", ""),
            ("host:2", ""),
        ]:
            for name in ("MQY_DEVICES", "ONEAPI_DEVICE_SELECTOR"):
                with self.subTest(name, selector=selector):
                    self.assertEqual(self.selected(**{name: selector}), expected)

    def test_our_variable_wins_over_that_of_oneapi(self):
        self.assertEqual(self.selected(MQY_DEVICES="host:1", ONEAPI_DEVICE_SELECTOR="*:gpu"), "host:1")

    def test_an_empty_variable_is_as_if_unset(self):
        self.assertEqual(self.selected(MQY_DEVICES="", ONEAPI_DEVICE_SELECTOR="host:1"), "host:1")
        self.assertEqual(self.selected(ONEAPI_DEVICE_SELECTOR=""), self.EVERY_DEVICE)

    def test_the_option_wins_over_the_environment(self):
        self.assertEqual(self.device_used(MQY_DEVICES="misfit:1"), "misfit:1")
        self.assertEqual(self.device_used("--device", "host:1", MQY_DEVICES="misfit:1"), "host:1")

    def test_no_matching_device_is_a_failure(self):
        self.assert_fails(["load", self.model, "--device", "host:7"], 'no device matches "host:7"')
        self.assert_fails(["load", self.model], "no device", env={"MQY_DEVICES": "*:gpu"})
        self.assert_fails(["load", self.model], "no device", env={"MQY_ADAPTERS": "absent"})
