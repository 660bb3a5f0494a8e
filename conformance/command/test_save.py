"""memquay load --save, and what a signal or a failure leaves behind."""

import os
import resource
import select
import signal
import struct
import subprocess
import time

from support import (
    MEMQUAY,
    METADATA,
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
    read_terminal,
)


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
