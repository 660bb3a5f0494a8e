"""The example in which PyTorch uses our tensors. It checks addresses and values itself."""

import importlib.util
import sys
import unittest

from support import BUILD, SOURCE, CommandTest


@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no PyTorch")
class Example(CommandTest):
    program = sys.executable

    def test_pytorch_uses_the_tensors_with_no_copy(self):
        library = BUILD / "lib/libmemquay-checkpoint.so"
        done = self.memquay(SOURCE / "examples/torch_tensors.py", "--host", "--library", library)
        self.assertEqual(done.stdout, "PyTorch used 14 tensors on cpu with no copy\n")
