"""Which devices a selector picks, and what a mistake in one does."""

import json

from support import SOFTWARE_LEVEL_ZERO, WITH_MISFIT, CommandTest, encode, f32, needs_adapter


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
            ("hip:0,2;native_cpu:*;esimd_emulator:gpu;offload:0;cuda:0;minimal:0;host:1", "host:1"),
        ]:
            for name in ("MQY_DEVICES", "ONEAPI_DEVICE_SELECTOR"):
                with self.subTest(name, selector=selector):
                    self.assertEqual(self.selected(**{name: selector}), expected)

    def test_it_takes_what_people_type(self):
        for selector, expected in [
            ("gpu", "misfit:0 misfit:1"),
            (" CPU ", "host:0 host:1"),
            ("!gpu", "host:0 host:1"),
            ("all", self.EVERY_DEVICE),
            ("gpu:1", "misfit:1"),
            ("gpu:0,1", "misfit:0 misfit:1"),
            ("1", "misfit:1 host:1"),
            ("gpu,cpu", self.EVERY_DEVICE),
            ("Mis-Fit:1", "misfit:1"),
            ("misfit:gpu:1", "misfit:1"),
            ("misfit:cpu:1", ""),
            ("* : * : 0", "misfit:0 host:0"),
            ("misfit:gpu:0,cpu", "misfit:0 host:0 host:1"),
            ("misfit:0,cpu", "misfit:0"),
            ("host:0,misfit:1", "misfit:1 host:0"),
            ("host,!host:0", "host:1"),
            ("!host:0,1", "misfit:0 misfit:1"),
        ]:
            with self.subTest(selector):
                self.assertEqual(self.selected(MQY_DEVICES=selector), expected)

    @needs_adapter("level_zero")
    def test_level_zero_goes_by_its_usual_spellings(self):
        for selector in ("level-zero", "Level Zero:gpu", "levelzero:0", "ext_oneapi_level_zero:gpu:0"):
            with self.subTest(selector):
                env = {**SOFTWARE_LEVEL_ZERO, "MQY_ADAPTERS": "Level-Zero,host", "MQY_DEVICES": selector}
                self.assertEqual(self.selected(**env), "level_zero:0")

    def test_an_accelerator_is_no_gpu_and_comes_last(self):
        for selector, expected in [
            ("", "misfit:1 host:0 host:1 misfit:0"),
            ("gpu", "misfit:1"),
            ("cpu", "host:0 host:1"),
            ("accelerator", "misfit:0"),
            ("misfit:acc:0", "misfit:0"),
            ("*:fpga", "misfit:0"),
            ("misfit:gpu:1", "misfit:1"),  # The index counts all of an adapter's devices.
        ]:
            with self.subTest(selector):
                self.assertEqual(self.selected(MISFIT="accelerator", MQY_DEVICES=selector), expected)
        devices = self.report("info", env={**self.env, "MISFIT": "accelerator"})["devices"]
        self.assertEqual([device["kind"] for device in devices], ["gpu", "cpu", "cpu", "accelerator"])

    def test_a_selector_that_cannot_be_read_fails_and_says_why(self):
        for selector, phrase in [
            ("host:first", '"first" is not an index'),
            ("!cdua:*", "Did you mean cuda?"),
            ("cdua:0;host:*", "Did you mean cuda?"),
            ("-cuda", "no adapter is named"),
            ("nvidia", "Use cuda, level_zero"),
            ("host:-1", "is not an index"),
            (f"host:{2**64}", "is not an index"),
            ("host:", "is not an index"),
            ("host:0,", "is missing"),
            (":", "is missing"),
            (";", "is missing"),
            ("!", "is missing"),
            ("host:0:1", '"0" is not gpu'),
            ("host:cpu:gpu", '"gpu" is not an index'),
            ("host:cpu:0:0", "more parts"),
            ("host:0 misfit:0", "is not gpu"),
            ("host:0;1", "needs its adapter"),
            ("!misfit,host", "unclear"),
            ("host:0;" * 15000 + "x", 'no adapter is named "x"'),
        ]:
            with self.subTest(selector[:20]):
                for name in ("MQY_DEVICES", "ONEAPI_DEVICE_SELECTOR"):
                    self.assert_fails(["load", self.model], name, phrase, env={**self.env, name: selector})
                self.assert_fails(["load", self.model, "--device", selector], phrase, status=2, env=self.env)

    def test_a_bad_selector_that_is_overridden_does_no_harm(self):
        self.assertEqual(self.device_used("--device", "host:1", MQY_DEVICES="host:first"), "host:1")
        self.assertEqual(self.device_used(MQY_DEVICES="host:1", ONEAPI_DEVICE_SELECTOR=":"), "host:1")

    def test_info_shows_a_bad_selector_beside_the_adapters(self):
        done = self.memquay("info", "--config", "--json", status=1, env={"MQY_DEVICES": "host:first"})
        report = json.loads(done.stdout)
        self.assertEqual(([each["name"] for each in report["adapters"]], report["devices"]), (["host"], []))
        (problem,) = report["problems"]
        self.assertEqual(
            (problem["setting"], done.stderr), ("MQY_DEVICES", f"memquay: {problem['problem']}\n")
        )

    def test_a_bad_number_of_host_devices_fails_those_who_ask_for_them(self):
        env = {"MQY_HOST_DEVICES": "none"}
        self.assert_fails(["load", self.model], 'MQY_HOST_DEVICES is "none"', env=env)
        self.assertEqual(self.report("info", env={**env, "MQY_DEVICES": "gpu"})["devices"], [])

    def test_our_variable_wins_over_that_of_oneapi(self):
        self.assertEqual(self.selected(MQY_DEVICES="host:1", ONEAPI_DEVICE_SELECTOR="*:gpu"), "host:1")

    def test_an_empty_variable_is_as_if_unset(self):
        self.assertEqual(self.selected(MQY_DEVICES="", ONEAPI_DEVICE_SELECTOR="host:1"), "host:1")
        self.assertEqual(self.selected(ONEAPI_DEVICE_SELECTOR=""), self.EVERY_DEVICE)

    def test_the_option_wins_over_the_environment(self):
        self.assertEqual(self.device_used(MQY_DEVICES="misfit:1"), "misfit:1")
        self.assertEqual(self.device_used("--device", "host:1", MQY_DEVICES="misfit:1"), "host:1")
        self.assertEqual(self.device_used("--device", " ", MQY_DEVICES="host:1"), "host:1")

    def test_no_matching_device_is_a_failure(self):
        self.assert_fails(["load", self.model, "--device", "host:7"], 'no device matches "host:7"')
        self.assert_fails(["load", self.model], "no device", env={"MQY_DEVICES": "*:gpu"})
        self.assert_fails(["load", self.model], "no device", env={"MQY_ADAPTERS": "hip"})
