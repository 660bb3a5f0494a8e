"""The limits in docs/checkpoints.md: what is within them loads, and the rest is refused in little memory."""

import json
import os
import resource
import struct
import subprocess
import sys

from support import MEMQUAY, TIMEOUT, CommandTest, Tensor, encode, entry, environment, f32, frame

MILLION = 1_000_000
EMPTY = b'{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
# A child's peak starts at that of its parent, so a fresh and small one starts the command.
MEASURE = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)"""


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


class Refusals(CommandTest):
    def setUp(self):
        super().setUp()
        self.usual_peak = self.measure(self.write("small.safetensors", frame({"w": 7})))[0]

    def measure(self, path):
        """The peak of resident KiB, and the message, of a load that fails."""
        command = [sys.executable, "-S", "-c", MEASURE, MEMQUAY, "load", path]
        done = subprocess.run(
            command, env=environment(), capture_output=True, text=True, timeout=TIMEOUT, check=True
        )
        status, peak = map(int, done.stdout.split())
        self.assertEqual(status, 1, done.stderr)
        return peak, done.stderr

    def assert_refused(self, name, start, cause, size=None):
        """Zeros fill the file up to the size."""
        with self.subTest(cause):
            path = self.write(name, start)
            os.truncate(path, size or len(start))
            peak, message = self.measure(path)
            self.assertIn(f"{path}: ", message)
            self.assertIn(cause, message)
            self.assertLess(peak - self.usual_peak, 4096)

    def assert_header_refused(self, start, cause):
        size = 100 * MILLION
        self.assert_refused("model.safetensors", struct.pack("<Q", size) + start, cause, 8 + size)

    def test_size(self):
        size = 100 * MILLION + 1
        self.assert_refused("model", struct.pack("<Q", size) + b"{", "limit is 100000000", 8 + size)
        self.assert_refused("index.json", b'{"a": "', "limit is 100000000", size)

    def test_a_long_header_of_nonsense(self):
        self.assert_header_refused(b"[" * MILLION, "not a JSON object")
        self.assert_header_refused(b"{}", "not valid JSON")
        self.assert_header_refused(b"{" + b'"a":{},' * MILLION + b"}", '"a" has no "dtype"')

    def test_nesting(self):
        for opening in (b"[", b'{"a":'):
            self.assert_header_refused(b'{"a":' + opening * MILLION, "limit of 64 levels")
        self.assert_refused("index.json", b'{"metadata":' + b"[" * MILLION, "limit of 64 levels")

    def test_tensor_count(self):
        tensors = b'"w":%b,' % EMPTY * (MILLION + 1)
        self.assert_header_refused(b"{" + tensors, "limit of 1000000 tensors")

    def test_entries_of_a_weight_map_and_of_metadata(self):
        entries = b"{" + b'"w":"",' * MILLION + b'"last":""}}'
        cause = "passes the limit of 1000000 entries"
        self.assert_header_refused(b'{"__metadata__":' + entries, f'"__metadata__" in the header {cause}')
        self.assert_refused("index.json", b'{"weight_map":' + entries, f'"weight_map" in the index {cause}')

    def test_a_huge_shape_and_other_bulky_entries(self):
        cause = "passes the limit of 100000 values"
        self.assert_header_refused(b'{"w":{"shape":[' + b"1," * MILLION, f'"w" in the header {cause}')
        self.assert_header_refused(b'{"__metadata__":[' + b"{}," * MILLION, cause)
        self.assert_refused("index.json", b'{"metadata":[' + b"0," * MILLION, cause)


class Bounds(CommandTest):
    def test_64_dimensions_load(self):
        tensors = {"w": Tensor("U8", [1] * 64, b"x")}
        self.assertEqual(self.round_trip(self.write("model", encode(tensors))), (tensors, {}))
        path = self.write("model", encode({"w": Tensor("U8", [1] * 65, b"x")}))
        self.assert_fails(["load", path], '"w" has 65 dimensions', "limit is 64")

    def test_64_levels_and_100000_values_load(self):
        self.write("1.safetensors", encode({"w": f32(1)}))
        for within, beyond in [(nested(63), nested(64)), ([0] * 100_000, [0] * 100_001)]:
            index = {"metadata": within, "weight_map": {"w": "1.safetensors"}}
            self.assertEqual(
                self.report("load", self.write("i.json", json.dumps(index).encode()))["tensors"], 1
            )
            index["metadata"] = beyond
            self.assert_fails(["load", self.write("i.json", json.dumps(index).encode())], "passes the limit")

    def test_brackets_and_commas_in_strings_do_not_count(self):
        name = '\\"' + "[" * 100 + "\\"
        tensors, metadata = {name: f32(1), "{" * 100: f32(2)}, {name: '",[' * 200_000}
        self.assertTrue(
            self.round_trip(self.write("model", encode(tensors, metadata))) == (tensors, metadata)
        )

    def test_100000_tensors_load_through_an_index(self):
        names = [f"model.layers.{number}.weight" for number in range(100_000)]
        weight_map = {}
        for shard in range(4):
            header = {name: entry("U8", [1], n, n + 1) for n, name in enumerate(names[shard::4])}
            self.write(f"{shard}.safetensors", frame(header, os.urandom(len(header))))
            weight_map.update(dict.fromkeys(header, f"{shard}.safetensors"))
        index = self.write("index.json", json.dumps({"weight_map": weight_map}).encode())
        report = self.report("load", index)
        self.assertEqual((report["files"], report["tensors"], report["bytes"]), (4, 100_000, 100_000))

    def test_more_shards_than_descriptors_load(self):
        def limit_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

        tensors = {str(number): f32(number) for number in range(1, 201)}
        for name, tensor in tensors.items():
            self.write(f"model/model-{name}-of-200.safetensors", encode({name: tensor}))
        self.assertEqual(self.round_trip("model", preexec_fn=limit_descriptors), (tensors, {}))
