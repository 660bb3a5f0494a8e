"""memquay load, on sound checkpoints: what reaches the device, and what is saved from it."""

import contextlib
import itertools
import json
import math
import os
import random
import resource
import select
import signal
import struct
import subprocess
import time

from support import (
    MEMQUAY,
    TIMEOUT,
    WITH_MISFIT,
    CommandTest,
    Tensor,
    decode,
    encode,
    entry,
    environment,
    f32,
    frame,
    rounded,
    values_of,
)

FLOAT_BITS = {"F16": 16, "BF16": 16, "F32": 32, "F64": 64, "F8_E4M3": 8, "F8_E5M2": 8}
OTHER_BITS = {
    **{f"{sign}{bits}": bits for sign in "UI" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(["BOOL", "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ"], 8),
    **{"C64": 64, "F4": 4, "F6_E2M3": 6, "F6_E3M2": 6},
}
METADATA = {"format": "pt", "légende": 'two\nlines, "quoted" ✓', "": ""}


def noise(bits_of):
    source = random.Random(1)
    return {dtype: Tensor(dtype, [5, 8], source.randbytes(5 * bits)) for dtype, bits in bits_of.items()}


def hard_floats():
    """Every value of the narrow types. Of the wide ones, the ties, and values a hair to either side."""
    ties = [1 + n * 2.0**-p for n in (1, 3) for p in (8, 11, 24)] + [65520, 2.0**-25, 2.0**-134, 2.0**-150]
    near = [
        sign * tie * (1 + hair) for sign in (1, -1) for tie in ties for hair in (0, 2.0**-40, -(2.0**-40))
    ]
    near += [-0.0, math.inf, math.nan, 1e300, 5e-324]
    every_half = struct.pack("<65536H", *range(65536))
    data = {
        **dict.fromkeys(["F8_E4M3", "F8_E5M2"], bytes(range(256))),
        **dict.fromkeys(["F16", "BF16"], every_half),
        "F32": struct.pack("<4I", 0x3F818000, 0x3F808000, 0x7F800001, 0x7F7FFFFF) + every_half[::-7][:16000],
        "F64": struct.pack(f"<{len(near)}d", *near),
    }
    return {dtype: Tensor(dtype, [len(raw) * 8 // FLOAT_BITS[dtype]], raw) for dtype, raw in data.items()}


def read_terminal(ours):
    drawn = b""
    with contextlib.suppress(OSError):  # A closed terminal ends with EIO.
        while piece := os.read(ours, 4096):
            drawn += piece
    return drawn


class Loading(CommandTest):
    def test_every_type_arrives_as_it_is_with_the_metadata(self):
        tensors = noise({**OTHER_BITS, **FLOAT_BITS})
        tensors["scalar"] = Tensor("F64", [], struct.pack("<d", 2.5))
        tensors["empty"] = Tensor("F32", [3, 0], b"")
        tensors["größe \x1b[2J\n"] = Tensor("U8", [5_000_001], random.Random(2).randbytes(5_000_001))
        path = self.write("model.safetensors", encode(tensors, METADATA))
        for env in ({}, {"MQY_HOST_HANDLES": "on"}, WITH_MISFIT):
            self.assertTrue(self.round_trip(path, env=env) == (tensors, METADATA), env)

    def test_dtype_rounds_floats_once_and_leaves_the_other_types(self):
        floats, others = hard_floats(), noise(OTHER_BITS)
        path = self.write("model.safetensors", encode({**others, **floats}))
        for dtype in ("F16", "BF16", "F32"):
            loaded, _ = self.round_trip(path, "--dtype", dtype.lower())
            self.assertEqual({name: loaded[name] for name in others}, others)
            for name, tensor in floats.items():
                with self.subTest(f"{name} to {dtype}"):
                    self.assertEqual(loaded[name][:2], (dtype, tensor.shape))
                    # As text, the two zeros differ and all NaNs are equal.
                    pairs = zip(values_of(tensor), values_of(loaded[name]))
                    wrong = [(old, new) for old, new in pairs if rounded(old, dtype).hex() != new.hex()]
                    self.assertEqual(wrong[:5], [])
                    self.assertEqual(len(loaded[name].data) * 8, tensor.shape[0] * FLOAT_BITS[dtype])

    def test_unusual_but_valid_headers_are_read(self):
        first, second = entry("F32", [1], 0, 4), entry("F32", [1], 4, 8)
        for header, expected in [
            (b"{}", {}),
            (b" \r\n\t" + json.dumps({"a": first}).encode() + b"\n  ", {"a": f32(1)}),
            ({"__metadata__": None, "": first}, {"": f32(1)}),
            ({"a": second, "b": first}, {"b": f32(1), "a": f32(2)}),
        ]:
            with self.subTest(header):
                data = b"".join(tensor.data for tensor in expected.values())
                self.assertEqual(self.round_trip(self.write("weights", frame(header, data))), (expected, {}))

    def test_the_report_gives_bytes_time_rate_and_route(self):
        path = self.write("model.safetensors", encode({"a": f32(1, 2, 3), "b": f32(4)}))
        report = self.report("load", path)
        expected = {"path": str(path), "device": "host:0", "files": 1, "tensors": 2, "bytes": 16}
        expected.update(verified=False, saved=None, shard=None)
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertAlmostEqual(report["gb_per_second"] * 1e9 * report["seconds"], 16, places=2)
        self.assertRegex(report["route"], r"\w")
        text = self.memquay("load", path).stdout
        for phrase in ("2 tensors", "host:0", "16 bytes", "time", "GB/s", report["route"]):
            self.assertIn(phrase, text)

    def test_verify_catches_a_device_that_holds_wrong_bytes(self):
        path = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        env = {**WITH_MISFIT, "MISFIT": "wrong-bytes"}
        self.assertFalse(self.report("load", path, env=env)["verified"])
        self.assert_fails(["load", path, "--verify", "--save", "out"], path, "differs", '"w"', env=env)
        self.assertEqual(os.listdir(self.folder), [path.name])

    def test_progress_is_drawn_on_a_terminal_only(self):
        path = self.write("model.safetensors", encode({"w": f32(1)}))
        self.assertEqual(self.memquay("load", path).stderr, "")
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        with open(theirs, "wb") as terminal:
            self.assertEqual(self.report("load", path, stderr=terminal)["tensors"], 1)
        self.assertRegex(read_terminal(ours), rb"\r\[[# ]+\] +\d+%.*\r\x1b\[K\Z")


def sliced(tensor, dimension, indices):
    """Element by element."""
    if dimension >= len(tensor.shape):
        return tensor
    width = len(tensor.data) // max(math.prod(tensor.shape), 1)
    places = enumerate(itertools.product(*map(range, tensor.shape)))
    data = b"".join(tensor.data[n * width : (n + 1) * width] for n, at in places if at[dimension] in indices)
    shape = list(tensor.shape)
    shape[dimension] = len(indices)
    return Tensor(tensor.dtype, shape, data)


def dealt(extent, count):
    """The indices of each slice, whose lengths come from dealing them out like cards."""
    indices = iter(range(extent))
    return [list(itertools.islice(indices, len(range(turn, extent, count)))) for turn in range(count)]


class Shards(CommandTest):
    def setUp(self):
        super().setUp()
        self.tensors = {
            "cube": Tensor("F16", [4, 2, 7], struct.pack("<56e", *range(56))),
            "ids": Tensor("I64", [5, 3], struct.pack("<15q", *range(15))),
            "vector": f32(1, 2, 3, 4),
            "scalar": Tensor("U8", [], b"s"),
            "empty": Tensor("F32", [0, 5], b""),
        }
        self.path = self.write("model.safetensors", encode(self.tensors, METADATA))

    def shard(self, index, count, dimension):
        return {
            name: sliced(tensor, dimension, dealt([*tensor.shape, 0, 0, 0][dimension], count)[index])
            for name, tensor in self.tensors.items()
        }

    def test_each_slice_is_verified_and_saved_with_its_shape(self):
        for index, dimension in itertools.product(range(3), range(3)):
            with self.subTest(index=index, dimension=dimension):
                got = self.round_trip(self.path, "--shard", f"{index}/3", "--shard-dim", str(dimension))
                self.assertEqual(got, (self.shard(index, 3, dimension), METADATA))

    def test_slices_are_converted(self):
        got, _ = self.round_trip(self.path, "--shard", "1/2", "--shard-dim", "2", "--dtype", "f32")
        wanted = self.shard(1, 2, 2)
        wanted["cube"] = f32(*values_of(wanted["cube"]))._replace(shape=[4, 2, 3])
        self.assertEqual(got, wanted)

    def test_rows_of_megabytes_and_very_many_short_ones_arrive(self):
        data = random.Random(3).randbytes(18_000_000)
        for shape, wanted in [
            ([2, 9_000_000], data[4_500_000:9_000_000] + data[13_500_000:]),
            ([18_000, 1000], b"".join(data[i + 500 : i + 1000] for i in range(0, len(data), 1000))),
        ]:
            path = self.write("large.safetensors", encode({"w": Tensor("U8", shape, data)}))
            got, _ = self.round_trip(path, "--shard", "1/2", "--shard-dim", "1")
            self.assertTrue(got["w"] == ("U8", [shape[0], shape[1] // 2], wanted), shape)

    def test_the_report_gives_the_bytes_of_the_shard(self):
        size = sum(len(tensor.data) for tensor in self.shard(1, 2, 0).values())
        report = self.report("load", self.path, "--shard", "1/2")
        self.assertEqual(report["bytes"], size)
        self.assertEqual(report["shard"], {"index": 1, "count": 2, "dimension": 0, "whole_tensors": 1})
        text = self.memquay("load", self.path, "--shard", "1/2").stdout
        self.assertIn(f"({size} bytes)", text)
        self.assertIn("1/2 along dimension 0; 1 tensor lacks it", text)

    def test_a_cut_through_a_byte_is_refused_by_name(self):
        path = self.write("packed.safetensors", encode({"packed": Tensor("F4", [2, 6], b"abcdef")}))
        self.assert_fails(["load", path, "--shard", "0/2", "--shard-dim", "1"], '"packed"', "split a byte")
        got, _ = self.round_trip(path, "--shard", "1/3", "--shard-dim", "1")
        self.assertEqual(got, {"packed": Tensor("F4", [2, 2], b"be")})


class Signals(CommandTest):
    def interrupt(self, number, is_under_way, *words, **options):
        """Loads a long hole, and sends the signal at that point. Returns what was written to a pipe."""
        size = 128 << 20
        path = self.write("model.safetensors", frame({"w": entry("U8", [size], 0, size)}))
        os.truncate(path, path.stat().st_size + size)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment(), **options}

        def heed_the_signal():
            signal.signal(number, signal.SIG_DFL)

        with subprocess.Popen(
            [MEMQUAY, "load", path, *words], preexec_fn=heed_the_signal, **options
        ) as child:
            while child.poll() is None and not is_under_way():
                time.sleep(0.001)
            child.send_signal(number)
            output, errors = child.communicate(timeout=TIMEOUT)
        if output:
            self.skipTest("the command finished before the signal came")
        self.assertEqual(child.returncode, -number, errors)
        return errors

    def test_ctrl_c_during_a_load_erases_the_bar_and_says_so(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        with open(theirs, "wb") as terminal:
            self.interrupt(signal.SIGINT, lambda: select.select([ours], [], [], 0)[0], stderr=terminal)
        self.assertRegex(read_terminal(ours), rb"\r\x1b\[Kmemquay: interrupted\r\n\Z")

    def test_a_signal_during_a_save_leaves_the_old_file_and_no_other(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            old = self.write("out/old.safetensors", b"precious")
            errors = self.interrupt(number, lambda: len(os.listdir(self.folder / "out")) > 1, "--save", old)
            self.assertIn(b"not saved: interrupted", errors)
            self.assertEqual(old.read_bytes(), b"precious")
            self.assertEqual(os.listdir(old.parent), [old.name])


class Saving(CommandTest):
    def test_saving_through_links_replaces_what_they_lead_to(self):
        path = self.write("model.safetensors", encode({"w": f32(1)}))
        old = self.write("blobs/old", b"old")
        old.chmod(0o444)
        (self.folder / "links").mkdir()
        links = {
            "first": "links/second",
            "links/second": "../blobs/old",
            "dangling": self.folder / "blobs/new",
        }
        for name, leads_to in links.items():
            (self.folder / name).symlink_to(leads_to)
        self.report("load", path, "--save", "first")
        self.report("load", path, "--save", "dangling", umask=0o027)
        self.assertTrue(all((self.folder / name).is_symlink() for name in links))
        saved = {
            file.name: (decode(file.read_bytes())[0], file.stat().st_mode & 0o777)
            for file in old.parent.iterdir()
        }
        self.assertEqual(saved, {"old": ({"w": f32(1)}, 0o444), "new": ({"w": f32(1)}, 0o640)})

        (self.folder / "loop").symlink_to("loop")
        self.assert_fails(["load", path, "--save", "loop"], "loop", "symbolic links")

    def test_saving_onto_the_source_replaces_it_and_keeps_its_permissions(self):
        path = self.write("model.safetensors", encode({"w": f32(1, -2)}, METADATA))
        path.chmod(0o640)
        self.report("load", path, "--dtype", "f16", "--verify", "--save", path.name)
        halves = Tensor("F16", [2], struct.pack("<2e", 1, -2))
        self.assertEqual(decode(path.read_bytes()), ({"w": halves}, METADATA))
        self.assertEqual(path.stat().st_mode & 0o777, 0o640)
        self.assertEqual(os.listdir(self.folder), [path.name])

    def test_a_model_that_has_spilled_from_the_device_is_saved(self):
        tensors = {name: Tensor("U8", [2 << 20], os.urandom(2 << 20)) for name in "abcde"}
        for name, tensor in tensors.items():
            self.write(f"model/{name}.safetensors", encode({name: tensor}))
        self.assertEqual(self.round_trip("model", env={**WITH_MISFIT, "MISFIT": "small"}), (tensors, {}))

    def test_a_save_that_fails_midway_leaves_the_old_file_and_no_other(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        path = self.write("model.safetensors", encode({"w": f32(*range(5000))}))
        old = self.write("out/old.safetensors", b"precious")
        self.assert_fails(["load", path, "--save", old], old, "too large", preexec_fn=limit_file_size)
        self.assertEqual(old.read_bytes(), b"precious")
        self.assertEqual(os.listdir(old.parent), [old.name])

    def test_a_place_that_cannot_take_the_file_is_named(self):
        path = self.write("model.safetensors", encode({"w": f32(1)}))
        self.assert_fails(["load", path, "--save", "absent/out"], "absent/out", "No such file")
        self.assert_fails(["load", path, "--save", self.folder], self.folder, "not a regular file")


class Layouts(CommandTest):
    INDEX = "model.safetensors.index.json"

    def setUp(self):
        super().setUp()
        self.tensors = {"a": f32(1), "b": f32(2, 3), "c": f32(4)}

    def write_shards(self, pattern, first=1):
        """One for each tensor. Returns the weight map."""
        return {
            name: self.write(pattern.format(number), encode({name: tensor}, METADATA)).name
            for number, (name, tensor) in enumerate(self.tensors.items(), first)
        }

    def write_index(self, name, weight_map):
        index = {"metadata": {"total_size": 1}, "weight_map": weight_map}
        return self.write(name, json.dumps(index, indent=2, ensure_ascii=False).encode())

    def assert_whole(self, path):
        self.assertEqual(self.round_trip(path), (self.tensors, METADATA))

    def test_an_index_or_its_folder_gives_the_listed_shards_alone(self):
        index = self.write_index(self.INDEX, self.write_shards("part{}.safetensors"))
        self.write("consolidated.safetensors", encode({"stray": f32(9)}))
        for path in (index, index.name, self.folder, f"{self.folder}/", "."):
            self.assert_whole(path)
        self.assertEqual(self.report("load", index)["files"], 3)

    def test_a_folder_without_an_index_gives_its_visible_shards(self):
        # Some publishers count from 0, and some of those give the last number in place of the total.
        for first, total in [(1, 3), (0, 3), (0, 2)]:
            folder = f"{first}-{total}"
            self.write_shards(f"{folder}/model-{{:05}}-of-{total:05}.safetensors", first)
            self.write(f"{folder}/._model-00001-of-00003.safetensors", b"macOS")
            self.write(f"{folder}/config.json", b"{}")
            self.assert_whole(folder)

    def test_links_of_a_hugging_face_cache_are_followed(self):
        self.write_index(f"snapshots/main/{self.INDEX}", self.write_shards("snapshots/main/{}.safetensors"))
        (self.folder / "blobs").mkdir()
        for number, path in enumerate(list(self.folder.glob("snapshots/main/*"))):
            path.rename(self.folder / f"blobs/{number}")
            path.symlink_to(f"../../blobs/{number}")
        self.assert_whole("snapshots/main")
        self.assert_whole(f"snapshots/main/{self.INDEX}")

    def test_an_index_saved_on_windows_is_read(self):
        index = self.write_index(self.INDEX, self.write_shards("{}.safetensors"))
        index.write_bytes(b"\xef\xbb\xbf" + index.read_bytes().replace(b"\n", b"\r\n"))
        self.assert_whole(index)

    def test_names_may_have_spaces_and_accents(self):
        shards = self.write_shards("mes modèles [1]/pièce {}.safetensors")
        self.write_index("mes modèles [1]/été.safetensors.index.json", shards)
        self.assert_whole("mes modèles [1]")

    def test_the_index_decides_between_two_copies_of_a_tensor(self):
        shards = self.write_shards("{}.safetensors")
        self.write(shards["a"], encode({"a": self.tensors["a"], "c": f32(9)}))
        self.assert_whole(self.write_index(self.INDEX, shards))
