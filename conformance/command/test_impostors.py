"""What people have in place of their weights or their index: each is named for what it is."""

import gzip
import io
import json
import pickle
import zipfile

from support import CommandTest, Tensor, encode, entry, f32, frame

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 548105171\n"
SOUND = encode({"a": f32(1)})


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("pytorch_model/data.pkl", pickle.dumps({}))
    return archive.getvalue()


class Impostors(CommandTest):
    def assert_named(self, content, *phrases):
        for name in ("model.safetensors", "model.safetensors.index.json"):
            with self.subTest(content[:40], name=name):
                path = self.write(name, content)
                self.assert_fails(["load", self.folder], f"{path}: ", *phrases)
                path.unlink()

    def test_pointers_to_large_files(self):
        self.assert_named(LFS_POINTER.encode(), "Git LFS pointer", "git lfs pull")
        self.assert_named(LFS_POINTER.replace("\n", "\r\n").encode("utf-8-sig"), "Git LFS pointer")
        self.assert_named(b"/annex/objects/SHA256E-s548105171--0a1b.safetensors\n", "git annex get")
        self.assert_named(b"# xet version 0\nfilesize = 548105171\nhash = '0a1b'\n", "Xet pointer")
        self.assert_named(b"../../blobs/0a1b", "text", "../../blobs/0a1b")

    def test_answers_of_servers(self):
        self.assert_named(b"<!DOCTYPE html>\n<title>404</title>", "web page", "download failed")
        self.assert_named(b"\r\n<html><body>Sign in</body></html>", "web page")
        self.assert_named(b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "XML")
        self.assert_named(b"Entry not found", "server's error", "Entry not found")
        self.assert_named(
            b"Access is restricted.\r\n" + b"Please log in. " * 20, "restricted. Please log in."
        )
        self.assert_named(b'{"error":"Invalid credentials"}', "server's error", "Invalid credentials")

    def test_downloads_that_never_began(self):
        self.assert_named(b"", "cut short")
        self.assert_named(bytes(4096), "starts with zeros")

    def test_other_formats(self):
        self.assert_named(b"GGUF\3\0\0\0" + bytes(64), "GGUF")
        self.assert_named(zipped(), "zip archive", "PyTorch")
        self.assert_named(b"\x89HDF\r\n\x1a\n" + bytes(64), "HDF5")
        self.assert_named(b"\x93NUMPY\1\0v\0{'descr': '<f4'}", "NumPy")
        self.assert_named(gzip.compress(SOUND), "gzip")
        self.assert_named(b"\x28\xb5\x2f\xfd\x24\x10" + bytes(64), "Zstandard")

    def test_pickles_of_every_binary_protocol(self):
        # torch.save began with the first. With the second, a pickle starts like the length of a header.
        for value in (0x1950A86A20F9469CFC6C, None, {"w": [1.0] * 9}):
            for protocol in range(2, 6):
                self.assert_named(pickle.dumps(value, protocol) + bytes(64), "pickle")

    def test_text_from_powershell(self):
        text = json.dumps({"weight_map": {"a": "1.safetensors"}}, indent=2)
        for content in (text.encode("utf-16"), text.encode("utf-16-le"), f"\ufeff{text}".encode("utf-16-be")):
            self.assert_named(content, "UTF-16", "as UTF-8")

    def test_a_shard_that_is_a_pointer_is_named(self):
        self.write("1.safetensors", SOUND)
        self.write("2.safetensors", LFS_POINTER.encode())
        index = self.write("i.json", b'{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}')
        self.assert_fails(["load", index], "2.safetensors: ", "Git LFS pointer")

    def test_a_header_whose_length_spells_a_signature_loads(self):
        header = json.dumps({"a": entry("U8", [1], 0, 1)}).encode()
        for start in (b"<!", b"\x80\x02\x01", b"\xff\xfe", b"\x1f\x8b\x08", b"{\0\x01"):
            path = self.write("model", frame(header.ljust(int.from_bytes(start, "little")), b"x"))
            self.assertEqual(self.round_trip(path), ({"a": Tensor("U8", [1], b"x")}, {}))
