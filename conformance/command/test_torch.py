"""The example in which PyTorch uses our tensors. It checks addresses and values itself."""

import importlib.util
import sys
import unittest

from support import BUILD, SOURCE, CommandTest, frame


@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no PyTorch")
class Example(CommandTest):
    program = sys.executable

    def test_pytorch_uses_the_tensors_with_no_copy(self):
        library = BUILD / "lib/libmemquay-checkpoint.so"
        done = self.memquay(SOURCE / "examples/torch_tensors.py", "--host", "--library", library)
        self.assertEqual(done.stdout, "PyTorch used 14 tensors on cpu with no copy\n")

    def test_pytorch_takes_f4_as_pairs(self):
        pairs = bytes(range(6))
        path = self.write(
            "f4.safetensors", frame({"w": {"dtype": "F4", "shape": [2, 6], "data_offsets": [0, 6]}}) + pairs
        )
        program = (
            "import sys, torch, torch_tensors as example;"
            "memquay = example.Memquay(sys.argv[1], use_cuda=False);"
            "w = memquay.load(example.Path(sys.argv[2]), example.LoadDesc())['w'];"
            "print(w.dtype, w.view(torch.uint8).tolist())"
        )
        library = BUILD / "lib/libmemquay-checkpoint.so"
        done = self.memquay("-B", "-c", program, library, path, env={"PYTHONPATH": str(SOURCE / "examples")})
        self.assertEqual(done.stdout, "torch.float4_e2m1fn_x2 [[0, 1, 2], [3, 4, 5]]\n")
