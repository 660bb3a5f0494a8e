"""memquay load --shard."""

import itertools
import math
import random
import struct

from support import (
    METADATA,
    CommandTest,
    Tensor,
    encode,
    f32,
    values_of,
)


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


class Slices(CommandTest):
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

    def test_a_dimension_that_no_tensor_has_is_refused(self):
        words = ["load", self.path, "--shard", "0/2", "--shard-dim", "3", "--save", "out"]
        self.assert_fails(words, "no tensor has a dimension 3", "at most 3")
        self.assertFalse((self.folder / "out").exists())

    def test_a_cut_through_a_byte_is_refused_by_name(self):
        path = self.write("packed.safetensors", encode({"packed": Tensor("F4", [2, 6], b"abcdef")}))
        self.assert_fails(["load", path, "--shard", "0/2", "--shard-dim", "1"], '"packed"', "split a byte")
        got, _ = self.round_trip(path, "--shard", "1/3", "--shard-dim", "1")
        self.assertEqual(got, {"packed": Tensor("F4", [2, 2], b"be")})
