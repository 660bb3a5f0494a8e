"""The ABI is the stored one, and tools/abi tells additions from breaks."""

import re
import shutil
import sys

from installed import attempt, cached, need, run
from support import BUILD, SOURCE, TEST_ADAPTERS, CommandTest, encode, f32

SAME, ADDITIONS, BREAK = 0, 1, 3


class Checker(CommandTest):
    """On a copy of the headers and the descriptions."""

    def setUp(self):
        super().setUp()
        need("abidiff")
        for part in ("abi", "include"):
            shutil.copytree(SOURCE / part, self.folder / part)
        self.tool = self.write("tools/abi", (SOURCE / "tools/abi").read_bytes())

    def check(self, status, *words, build=BUILD):
        done = attempt(sys.executable, self.tool, "--build", build, *words, CC=cached("CMAKE_C_COMPILER"))
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def edit(self, header, pattern, replacement):
        path = self.folder / "include/memquay" / header
        text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.DOTALL)
        self.assertEqual(count, 1, pattern)
        path.write_text(text)

    def test_the_abi_is_as_stored(self):
        self.check(SAME)

    def test_additions_are_compatible_and_can_be_stored(self):
        self.edit("context.h", r"\} mqy_stats;", r"uint64_t later; \g<0>")
        self.edit("adapter.h", r"(struct mqy_adapter_table \{.*?)\n\};", r"\1 void (*later)(void); };")
        self.edit(
            "core.h", r"\n\} mqy_result;", r", MQY_ERROR_LATER = -99 } mqy_result;\n#define MQY_LATER 8u"
        )
        self.edit("core.h", "MQY_API const char", r"MQY_API void mqy_later(void);\n\g<0>")
        added = re.findall(r"added: (.*)", self.check(ADDITIONS))
        expected = ["mqy_stats.later", "mqy_adapter_table.later", "MQY_ERROR_LATER", "MQY_LATER", "mqy_later"]
        self.assertCountEqual(added, expected)
        self.check(SAME, "--update")
        self.check(SAME)

    def test_each_kind_of_break_in_a_header_is_caught(self):
        for header, pattern, replacement, culprit in [
            ("context.h", r"(migrated_bytes)(.*?)(spilled_bytes)", r"\3\2\1", "spilled_bytes"),
            (
                "context.h",
                r"uint64_t (written_back_bytes;)",
                r"double \1 uint64_t later;",
                "written_back_bytes",
            ),
            ("adapter.h", r"mqy_result \(\*check\)", r"void (*early)(void); \g<0>", "early"),
            ("adapter.h", r"(\(\*setting\)\(const char \*name, )uint64_t", r"\1uint32_t", "setting"),
            ("buffer.h", r"\} mqy_rect_layout;", r"uint64_t later; \g<0>", "mqy_rect_layout"),
            ("adapter.h", r"\} mqy_host_segment;", r"uint64_t later; \g<0>", "mqy_host_segment"),
            ("stager.h", r"(mqy_stager_resize\(mqy_stager \*stager, )uint64_t", r"\1uint32_t", "resize"),
            ("file.h", r"MQY_DTYPE_F16,", r"MQY_DTYPE_EARLY, \g<0>", "MQY_DTYPE_F16"),
            ("file.h", r"MQY_FILE_CREATE 4u", "MQY_FILE_CREATE 8u", "MQY_FILE_CREATE was 0x4, and is 0x8"),
        ]:
            with self.subTest(culprit):
                shutil.copytree(SOURCE / "include", self.folder / "include", dirs_exist_ok=True)
                self.edit(header, pattern, replacement)
                self.assertIn(culprit, self.check(BREAK).partition("broken: ")[2])

    def check_library(self, status, symbols, version="MEMQUAY_0.1", soname="libmemquay.so.0"):
        source = self.write("library.c", "".join(f"void {name}(void) {{}}\n" for name in symbols).encode())
        script = self.write("library.map", f"{version} {{ global: mqy_*; local: *; }};".encode())
        other = self.write(
            "lib/libmemquay-checkpoint.so", (BUILD / "lib/libmemquay-checkpoint.so").read_bytes()
        )
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname},--version-script,{script}"]
        run(cached("CMAKE_C_COMPILER"), *flags, source, "-o", other.with_name("libmemquay.so"))
        return self.check(status, build=self.folder)

    def test_symbols_their_versions_and_the_soname_are_checked(self):
        symbols = set(re.findall(r"elf-symbol name='(mqy_\w+)'", (SOURCE / "abi/libmemquay.abi").read_text()))
        self.assertIn("added: mqy_later", self.check_library(ADDITIONS, symbols | {"mqy_later"}))
        self.assertIn("mqy_queue_flush", self.check_library(BREAK, symbols - {"mqy_queue_flush"}))
        self.assertIn("MEMQUAY_0.1", self.check_library(BREAK, symbols, version="OTHER"))
        self.assertIn("libmemquay.so.9", self.check_library(BREAK, symbols, soname="libmemquay.so.9"))


class OlderAdapter(CommandTest):
    def test_a_pipeline_with_a_smaller_struct_size_runs(self):
        env = {"MQY_ADAPTERS": "older", "MQY_ADAPTER_PATH": TEST_ADAPTERS}
        tensors = {"a": f32(1, 2, 3), "b": f32(4)}
        model = self.write("model.safetensors", encode(tensors))
        self.assertEqual(self.report("load", model, env=env)["route"], "a short pipeline")
        self.assertEqual(self.round_trip(model, env=env), (tensors, {}))
