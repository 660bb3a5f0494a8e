"""memquay load --save, and what a signal or a failure leaves behind."""

import json
import math
import os
import resource
import signal
import stat
import struct

from support import METADATA, WITH_MISFIT, CommandTest, Tensor, decode, encode, f32, preloading, read_terminal

SOURCE_FILE, TEMPORARY_FILE = "/model.safetensors", "/.memquay-"


class Signals(CommandTest):
    def interrupt(self, number, file, *words, action=signal.SIG_DFL, **options):
        """Loads a model, and has the signal raised at the first read or write of that file."""
        path = self.write("model.safetensors", encode({"w": f32(1, 2)}))
        env = {**preloading("interrupter"), "INTERRUPT_SIGNAL": int(number), "INTERRUPT_AT": file}
        status = -number if action == signal.SIG_DFL else 0
        options = {"env": env, "preexec_fn": lambda: signal.signal(number, action), **options}
        return self.memquay("load", path, *words, status=status, **options)

    def test_ctrl_c_during_a_load_erases_the_bar_and_says_so(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        with open(theirs, "wb") as terminal:
            self.assertEqual(self.interrupt(signal.SIGINT, SOURCE_FILE, stderr=terminal).stdout, "")
        self.assertRegex(read_terminal(ours), rb"\r\x1b\[Kmemquay: interrupted\r\n\Z")

    def test_a_signal_during_a_save_leaves_the_old_file_and_no_other(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            old = self.write("out/old.safetensors", b"precious")
            done = self.interrupt(number, TEMPORARY_FILE, "--save", old)
            self.assertEqual(done.stdout, "")
            self.assertIn("not saved: interrupted", done.stderr)
            self.assertEqual(old.read_bytes(), b"precious")
            self.assertEqual(os.listdir(old.parent), [old.name])

    def test_a_signal_that_came_ignored_stays_ignored(self):
        self.interrupt(signal.SIGHUP, TEMPORARY_FILE, "--save", "saved", action=signal.SIG_IGN)
        self.assertEqual(decode((self.folder / "saved").read_bytes())[0], {"w": f32(1, 2)})


class Saving(CommandTest):
    def test_no_name_changes_but_the_one_that_is_given(self):
        path = self.write("model.safetensors", encode({"w": f32(1)}))
        blob = self.write("blobs/old", b"old")
        blob.chmod(0o444)
        (self.folder / "symbolic").symlink_to("blobs/old")
        (self.folder / "dangling").symlink_to("blobs/new")
        os.link(blob, self.folder / "hard")
        for name, mode in {"symbolic": 0o444, "hard": 0o444, "dangling": 0o640}.items():
            self.report("load", path, "--save", name, umask=0o027)
            self.assertEqual(decode((self.folder / name).read_bytes())[0], {"w": f32(1)})
            self.assertEqual((self.folder / name).lstat().st_mode, stat.S_IFREG | mode)
        self.assertEqual((os.listdir(blob.parent), blob.read_bytes()), (["old"], b"old"))

        (self.folder / "loop").symlink_to("loop")
        self.assert_fails(["load", path, "--save", "loop"], "loop", "symbolic links")
        (self.folder / "stdout").symlink_to("/proc/self/fd/1")
        with open(self.folder / "output", "wb") as output:
            self.assert_fails(["load", path, "--save", "stdout"], "not a regular file", stdout=output)

    def test_every_value_of_the_metadata_is_saved(self):
        weight_map = {}
        for name, size in {"a": "32", "b": "32", "c": "128"}.items():
            content = encode({name: f32(1)}, {"format": "pt", "group": size, name: "own"})
            weight_map[name] = self.write(f"model/{name}.safetensors", content).name
        of_index = {"total_size": 12, "group": "64", "tied": {"a": [1.5, math.nan]}, "seed": 2**70}
        index = {"metadata": of_index, "weight_map": weight_map}
        self.write("model/i.safetensors.index.json", json.dumps(index).encode())
        wanted = {"format": "pt", "a": "own", "b": "own", "c": "own", "seed": str(2**70)}
        wanted.update({"group": "32", "group@c.safetensors": "128", "group@i.safetensors.index.json": "64"})
        self.assertEqual(self.round_trip("model")[1], {**wanted, "tied": '{"a": [1.5, NaN]}'})

    def test_a_made_up_key_takes_the_place_of_no_other(self):
        self.write("model/0.safetensors", encode({}, {"k": "first", "k@1.safetensors": "own"}))
        self.write("model/1.safetensors", encode({}, {"k": "second"}))
        wanted = {"k": "first", "k@1.safetensors": "own", "k@1.safetensors#2": "second"}
        self.assertEqual(self.round_trip("model"), ({}, wanted))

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
