"""Where adapters are found, why they are skipped, and when the user is told."""

import json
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

    def refusal(self, **env):
        return self.memquay(
            "info", status=1, env={"MQY_ADAPTERS": None, "LD_LIBRARY_PATH": None, **env}
        ).stderr

    def test_adapters_beside_the_library_are_found(self):
        self.assert_loads([self.host], MQY_ADAPTERS="", MQY_ADAPTER_PATH="")
        self.assert_loads([self.host, shutil.copy(MINIMAL, self.library)])

    def test_the_working_folder_is_never_searched(self):
        shutil.copy(MINIMAL, self.folder)
        self.assert_loads([self.host], MQY_ADAPTER_PATH=":")
        self.assertIn("no adapter is named", self.refusal(MQY_ADAPTERS=MINIMAL.name))

    def test_the_adapter_path_is_searched_in_order_and_first(self):
        first = self.write(f"z é/{MINIMAL.name}", MINIMAL.read_bytes())
        second = self.write(f"a/{HOST.name}", HOST.read_bytes())
        self.assert_loads([first, second], MQY_ADAPTER_PATH=f"{first.parent}:{second.parent}")

    def test_a_missing_folder_in_the_path_does_no_harm(self):
        self.assert_loads([self.host], MQY_ADAPTER_PATH=self.folder / "absent")

    def test_only_the_chosen_adapters_are_loaded(self):
        for chosen in ("minimal", MINIMAL.name, MINIMAL):
            self.assert_loads([MINIMAL], MQY_ADAPTERS=chosen, MQY_ADAPTER_PATH=TEST_ADAPTERS)
        for chosen in ("minimal,host", "minimal:host", " minimal , host, host,", "Minimal;HOST"):
            self.assert_loads([MINIMAL, self.host], MQY_ADAPTERS=chosen, MQY_ADAPTER_PATH=TEST_ADAPTERS)

    def test_a_known_back_end_that_is_not_installed_does_no_harm(self):
        self.assert_loads([self.host], MQY_ADAPTERS="CUDA,level-zero,hip,host")
        self.assert_loads([self.host], MQY_DEVICES="cuda:0;opencl:gpu;level_zero:*;host:0")

    def test_a_tilde_is_the_home_folder(self):
        path = self.write(f"home/own/{MINIMAL.name}", MINIMAL.read_bytes())
        home = self.folder / "home"
        self.assert_loads([path, self.host], HOME=home, MQY_ADAPTER_PATH="/absent:~/own")
        self.assert_loads([self.host, path], HOME=home, MQY_ADAPTERS=f"host, ~/own/{MINIMAL.name}")
        self.assertRegex(self.refusal(HOME=None, MQY_ADAPTER_PATH="~/own"), "MQY_ADAPTER_PATH: .*HOME")

    def test_a_path_that_is_too_long_is_not_cut_short(self):
        padding = "/" * 5000
        self.assertIn("longer than", self.refusal(MQY_ADAPTER_PATH=f"{padding}{TEST_ADAPTERS}"))
        self.assertIn("longer than", self.refusal(MQY_ADAPTERS=f"host,{padding}{MINIMAL}"))


class ChosenAdapters(CommandTest):
    def test_a_mistake_fails_the_loads_that_it_bears_on_and_no_other(self):
        model = self.write("model.safetensors", encode({"w": f32(1)}))
        for chosen, phrase in [
            ("cdua,host", "Did you mean cuda?"),
            ("host,absent", 'no adapter is named "absent"'),
            ("host,./absent.so", "No such file"),
            ("host," + "x" * 9000, "no adapter is named"),
        ]:
            with self.subTest(chosen[:20]):
                env = {"MQY_ADAPTERS": chosen}
                self.assert_fails(["load", model], "MQY_ADAPTERS: ", phrase, env=env)
                self.assert_fails(["load", model, "--device", "cuda:0"], phrase, status=2, env=env)
                self.assertEqual(self.report("load", model, "--device", "host", env=env)["device"], "host:0")
                self.assertRegex(self.memquay("info", status=1, env=env).stdout, "host +loaded")
        self.assert_fails(["load", model], "names no adapter", env={"MQY_ADAPTERS": ", ,"})


class Skipping(CommandTest):
    def assert_skipped(self, phrase, env, *, warns=True):
        """The second adapter is skipped for that reason, and the host's goes on working."""
        done = self.memquay("info", "--json", env=env)
        report = json.loads(done.stdout)
        if warns:
            self.assertRegex(done.stderr, r"\Amemquay: warning: .* is installed but cannot start.*\n\Z")
            self.assertIn(phrase, done.stderr)
        else:
            self.assertEqual(done.stderr, "")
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

    def test_an_adapter_that_is_linked_to_a_missing_library_is_skipped_quietly(self):
        content = MINIMAL.read_bytes().replace(b"libc.so.6\0", b"lib_.so.6\0")
        path = self.write("libmemquay-adapter-linked.so", content)
        self.assert_skipped("lib_.so.6", {"MQY_ADAPTERS": f"host,{path}"}, warns=False)

    def test_another_major_version_is_skipped_before_it_attaches(self):
        self.assert_skipped("but this library has", {**WITH_MISFIT, "MISFIT": "other-major"})

    def test_a_machine_without_the_driver_or_the_device_gets_no_warning(self):
        self.assert_skipped("its driver is missing", {**WITH_MISFIT, "MISFIT": "no-driver"}, warns=False)
        self.assert_skipped("it has no devices", {**WITH_MISFIT, "MISFIT": "no-devices"}, warns=False)

    def test_a_broken_driver_is_reported_in_the_adapters_words(self):
        self.assert_skipped("does not match the kernel's", {**WITH_MISFIT, "MISFIT": "broken-driver"})
        self.assert_skipped("it cannot count", {**WITH_MISFIT, "MISFIT": "broken-count"})
        self.assert_skipped("no memory to start", {**WITH_MISFIT, "MISFIT": "no-memory"})

    def test_a_broken_driver_is_reported_only_to_those_who_ask_for_its_devices(self):
        asking = ["gpu;host", "misfit:1;host", "*:0", "!misfit:0", "!cuda"]
        for selector in [*asking, "host:0", "cpu", "!misfit", "!gpu", "cuda;host", "*;!misfit:*"]:
            with self.subTest(selector):
                env = {**WITH_MISFIT, "MISFIT": "broken-driver", "MQY_DEVICES": selector}
                self.assertEqual(self.memquay("info", env=env).stderr.count("kernel's"), selector in asking)

    def test_a_program_that_uses_the_library_warns_by_default(self):
        self.program = BUILD / "bin/memquay-conformance"
        env = {**WITH_MISFIT, "MISFIT": "broken-driver"}
        done = self.memquay("--device", "*", "struct-sizes", env=env)
        self.assertIn("on host:0", done.stdout)
        self.assertEqual(done.stderr.count("misfit is installed but cannot start"), 1)

    def test_an_adapter_that_ran_short_of_memory_is_tried_again(self):
        model = self.write("model.safetensors", encode({"w": f32(1)}))
        env = {**WITH_MISFIT, "MISFIT": "memory-later"}
        done = self.memquay("load", model, "--device", "gpu", "--json", env=env)
        self.assertEqual(json.loads(done.stdout)["device"], "misfit:0")

    def test_an_adapter_of_the_first_release_is_attached_only_once(self):
        self.assert_skipped("no memory to start", {**WITH_MISFIT, "MISFIT": "first-release"})

    def test_an_empty_slot_is_named(self):
        self.assert_skipped("slot copy", {**WITH_MISFIT, "MISFIT": "empty-slot"})

    def test_a_second_adapter_of_one_name_is_skipped(self):
        twin = self.write("libmemquay-adapter-twin.so", HOST.read_bytes())
        self.assert_skipped(
            f"host is already loaded, from {HOST}", {"MQY_ADAPTERS": f"host,{twin}"}, warns=False
        )

    def test_a_newer_minor_version_is_loaded(self):
        misfit = self.report("info", env=WITH_MISFIT)["adapters"][1]
        self.assertEqual((misfit["name"], misfit["loaded"]), ("misfit", True))
