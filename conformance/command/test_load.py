"""memquay load, on sound checkpoints: what reaches the device, and the report."""

import json
import math
import os
import random
import struct

from support import (
    METADATA,
    WITH_MISFIT,
    CommandTest,
    Tensor,
    decode,
    encode,
    entry,
    f32,
    frame,
    read_terminal,
    rounded,
    values_of,
)

FLOAT_BITS = {"F16": 16, "BF16": 16, "F32": 32, "F64": 64, "F8_E4M3": 8, "F8_E5M2": 8}
OTHER_BITS = {
    **{f"{sign}{bits}": bits for sign in "UI" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(["BOOL", "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ"], 8),
    **{"C64": 64, "F4": 4, "F6_E2M3": 6, "F6_E3M2": 6},
}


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


class Loading(CommandTest):
    def test_every_type_arrives_as_it_is_with_the_metadata(self):
        tensors = noise({**OTHER_BITS, **FLOAT_BITS})
        tensors["scalar"] = Tensor("F64", [], struct.pack("<d", 2.5))
        tensors["empty"] = Tensor("F32", [3, 0], b"")
        tensors["größe \x1b[2J\n"] = Tensor("U8", [5_000_001], random.Random(2).randbytes(5_000_001))
        path = self.write("model.safetensors", encode(tensors, METADATA))
        for env in ({}, {"MQY_HOST_HANDLES": "on"}, WITH_MISFIT):
            self.assertTrue(self.round_trip(path, env=env) == (tensors, METADATA), env)

    def test_fixed_addresses_change_no_byte_and_need_paging(self):
        tensors = noise({**OTHER_BITS, **FLOAT_BITS})
        path = self.write("model.safetensors", encode(tensors, METADATA))
        self.assertTrue(self.round_trip(path, "--fixed-addresses") == (tensors, METADATA))
        self.assert_fails(["load", path, "--fixed-addresses"], "paging", env={"MQY_HOST_HANDLES": "on"})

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

    def test_a_type_has_its_usual_names(self):
        path = self.write("model.safetensors", encode({"w": Tensor("F8_E5M2", [1], b"\x3c")}))
        for dtype, names in {
            "F16": "fp16 float16 half torch.float16 torch.half FP16",
            "BF16": "bfloat16 torch.bfloat16",
            "F32": "fp32 float32 float torch.float",
            "F64": "f64 fp64 float64 double torch.double",
            "F8_E5M2": "auto",
        }.items():
            for name in names.split():
                got = self.round_trip(path, "--dtype", name)[0]["w"]
                self.assertEqual((got.dtype, values_of(got)), (dtype, [1]), name)

    def test_a_tilde_stands_for_the_home_folder(self):
        self.write("home/model/model.safetensors", encode({"w": f32(1)}))
        self.report("load", "~/model", "--save=~/out", env={"HOME": self.folder / "home"})
        self.assertEqual(decode((self.folder / "home/out").read_bytes()), ({"w": f32(1)}, {}))

    def test_any_text_arrives_whole_however_it_is_escaped(self):
        source = random.Random(4)
        alphabet = '\0\1\b\f\n\r\t"\\/a\x7f\x80\xc0\u07ff\u0800\uffff\U00010000\U0010ffff'
        texts = ["".join(source.choices(alphabet, k=size)) for size in range(150)]
        metadata = dict(zip(texts, reversed(texts)))
        tensors = dict.fromkeys(texts, Tensor("U8", [0], b""))
        header = {"__metadata__": metadata, **dict.fromkeys(texts, entry("U8", [0], 0, 0))}
        for is_ascii in (True, False):
            text = json.dumps(header, ensure_ascii=is_ascii).replace("/", "\\/").encode()
            self.assertEqual(self.round_trip(self.write("model", frame(text))), (tensors, metadata))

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
