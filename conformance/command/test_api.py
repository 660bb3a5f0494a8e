"""The function table, as a program that links nothing of Memquay gets it."""

import ctypes
import re
import shutil
import subprocess

from support import BUILD, SOURCE, TIMEOUT, CommandTest, encode, environment, f32

HEADERS = SOURCE / "include/memquay"
MEMBERS = re.findall(
    r"^    MQY_CALL\((\w+)\);", (HEADERS / "api.h").read_text(encoding="utf-8"), re.MULTILINE
)
DECLARED = {
    name: parameters
    for header in HEADERS.glob("*.h")
    for name, parameters in re.findall(
        r"^MQY_API [\w *]+?mqy_(\w+)\(([^)]*)\)", header.read_text(encoding="utf-8"), re.MULTILINE
    )
    if name not in ("api_get", "adapter_entry")
}


def table_of(library, version=1):
    library.mqy_api_get.restype = ctypes.POINTER(ctypes.c_size_t)
    return library.mqy_api_get(version)


def is_of_checkpoints(name):
    return name.startswith(("checkpoint_", "dlpack_"))


class Table(CommandTest):
    def run_example(self, folder):
        model = self.write("model.safetensors", encode({"a": f32(1, 2), "b": f32(3)}))
        words = [BUILD / "bin/example-load-by-table", folder / "libmemquay.so.0", model]
        return subprocess.run(
            words, env=environment(), capture_output=True, text=True, timeout=TIMEOUT, check=False
        )

    def test_it_has_every_public_call_in_its_place(self):
        self.assertCountEqual(MEMBERS, DECLARED)
        table = table_of(ctypes.CDLL(BUILD / "lib/libmemquay.so.0"))
        both = ctypes.CDLL(BUILD / "lib/libmemquay-checkpoint.so.0")
        self.assertEqual(table[0], 8 * (1 + len(MEMBERS)))
        wanted = {name: ctypes.cast(both[f"mqy_{name}"], ctypes.c_void_p).value for name in MEMBERS}
        self.assertEqual({name: table[1 + i] for i, name in enumerate(MEMBERS)}, wanted)

    def test_an_unknown_version_has_no_table(self):
        library = ctypes.CDLL(BUILD / "lib/libmemquay.so.0")
        self.assertEqual([bool(table_of(library, version)) for version in range(3)], [False, True, False])

    def test_every_call_on_an_object_passes_through_the_layers(self):
        listed = (SOURCE / "common/api/calls.h").read_text(encoding="utf-8")
        handle = r"mqy_(context|queue|queue_pool|event|buffer|image|view|file|stager) \*"
        for name, parameters in DECLARED.items():
            if re.search(handle, parameters) and not is_of_checkpoints(name):
                self.assertRegex(listed, rf"\b{re.sub('_(retain|release)$', '', name)}[,)]")

    def test_a_program_loads_a_checkpoint_through_it_alone(self):
        done = self.run_example(BUILD / "lib")
        self.assertEqual((done.stdout, done.stderr), ("a: 8 bytes\nb: 4 bytes\n", ""))

    def test_without_the_second_library_its_calls_are_null(self):
        shutil.copy(BUILD / "lib/libmemquay.so.0", self.folder)
        said = self.run_example(self.folder).stderr
        self.assertRegex(said, "no calls for checkpoints: .*libmemquay-checkpoint.so.0: cannot open")

    def test_a_second_copy_does_not_hand_its_checkpoints_to_the_first(self):
        ctypes.CDLL(BUILD / "lib/libmemquay.so.0")
        shutil.copy(BUILD / "lib/libmemquay-checkpoint.so.0", self.folder)
        second = ctypes.CDLL(shutil.copy(BUILD / "lib/libmemquay.so.0", self.folder))
        self.assertEqual(table_of(second)[1 + MEMBERS.index("checkpoint_open")], 0)
        second.mqy_last_error.restype = ctypes.c_char_p
        self.assertIn(b"bound to another copy", second.mqy_last_error())
