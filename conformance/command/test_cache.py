"""memquay cache, on folders that are written here, from the format's documentation."""

import ctypes
import fcntl
import json
import os
import random
import struct

from support import CommandTest, Tensor, encode

BLOCK = 65536
CONTENTS = 4096

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
XXH3.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)
XXH3.restype = ctypes.c_uint64

# A 2D, sampled image of 5 x 3 pixels, with four 8-bit channels.
PICTURE = (2, 1, 1, 4, 5, 3, 1)


def checksum(data, seed=0):
    return XXH3(data, len(data), seed)


def key_of(name):
    return f"{1 << 62 | checksum(name) >> 2:016x}"


def encode_object(name, contents, image=(0,) * 7, version=1):
    blocks = [contents[start : start + BLOCK] for start in range(0, len(contents), BLOCK)]
    tail = b"".join(struct.pack("<Q", checksum(block, number)) for number, block in enumerate(blocks)) + name
    description = struct.pack("<Q4I3Q", len(contents), *image).ljust(CONTENTS - 24, b"\0")
    start = struct.pack("<8sIIQ", b"MEMQUAY", version, len(name), checksum(description + tail))
    return start + description + contents + tail


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


class Cache(CommandTest):
    def put(self, name, size=100, folder="cache", **fields):
        content = encode_object(name, random.randbytes(size), **fields)
        return self.write(f"{folder}/memquay-{key_of(name)}.object", content)

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_list_gives_buffers_and_images_in_the_order_of_their_keys(self):
        sizes = {b"empty": 0, b"weights": 3 * BLOCK + 1, b"../a/b": 7}
        for name, size in sizes.items():
            self.put(name, size)
        picture = self.put(b"picture", 60, image=PICTURE)
        self.write("cache/notes.txt", b"not Memquay's")
        report = self.report("cache", "list", "cache")
        self.assertEqual((report["verified"], report["damaged"]), (False, []))
        objects = {each["name"].encode(): each for each in report["objects"]}
        self.assertEqual(
            [each["key"] for each in objects.values()], sorted(map(key_of, [*sizes, b"picture"]))
        )
        for name, size in sizes.items():
            self.assertEqual((objects[name]["bytes"], objects[name]["image"]), (size, None))
        self.assertEqual(self.folder / objects[b"picture"]["path"], picture)
        shape = {"kind": "2D image", "width": 5, "height": 3, "depth": 1, "pixel_bytes": 4}
        self.assertEqual(objects[b"picture"]["image"], shape)

        text = self.memquay("cache", "list", "cache").stdout
        self.assertRegex(text, rf"(?m)^{key_of(b'weights')} +196\.6 kB +buffer +weights$")
        self.assertRegex(text, r"(?m) 60 B +2D image +picture$")
        self.assertRegex(text, r"\n4 objects, 196\.7 kB\n$")

    def test_an_empty_folder_is_sound_and_stays_empty(self):
        for action in ("list", "verify"):
            self.assertEqual(self.report("cache", action, ".")["objects"], [])
            self.assertIn("0 objects", self.memquay("cache", action, ".").stdout)
        self.assertEqual(self.report("cache", "clean", ".")["freed_bytes"], 0)
        self.assertEqual(os.listdir(self.folder), [])

    def test_what_is_no_folder_is_named_and_not_created(self):
        self.write("plain", b"")
        for action in ("list", "verify", "clean"):
            self.assert_fails(["cache", action, "absent"], "absent", "No such file")
            self.assert_fails(["cache", action, "plain", "--json"], "plain", "Not a directory")
        self.assertEqual(os.listdir(self.folder), ["plain"])

    def test_verify_passes_a_sound_folder(self):
        self.put(b"weights", 2 * BLOCK)
        self.assertIn("1 object, 131.1 kB; every byte", self.memquay("cache", "verify", "cache").stdout)
        report = self.report("cache", "verify", "cache")
        self.assertEqual((report["verified"], len(report["objects"]), report["damaged"]), (True, 1, []))

    def test_verify_fails_and_names_each_damaged_file(self):
        sound = self.put(b"sound")
        size = 2 * BLOCK + 5
        # In the magic, the size, the padding, the first and last contents, a checksum and the name.
        offsets = (0, 24, CONTENTS - 1, CONTENTS, CONTENTS + size - 1, CONTENTS + size, -1)
        flipped = [self.put(f"flipped {offset}".encode(), size) for offset in offsets]
        for path, offset in zip(flipped, offsets):
            flip(path, offset)
        cut, emptied = self.put(b"cut"), self.put(b"emptied")
        os.truncate(cut, cut.stat().st_size - 1)
        os.truncate(emptied, 0)
        damaged = [*flipped, cut, emptied]
        before = self.files()

        words = ["cache", "verify", "cache"]
        errors = self.assert_fails(words, "9 of 10 objects are damaged", *(path.name for path in damaged))
        self.assertNotIn(sound.name, errors)
        report = json.loads(self.memquay(*words, "--json", status=1).stdout)
        self.assertEqual([self.folder / each["path"] for each in report["damaged"]], sorted(damaged))
        self.assertEqual({each["result"] for each in report["damaged"]}, {"MQY_ERROR_FORMAT"})
        self.assertEqual([each["name"] for each in report["objects"]], ["sound"])
        self.assertEqual(self.files(), before)

    def test_list_shows_damaged_descriptions_and_reads_no_contents(self):
        flip(self.put(b"bad contents"), CONTENTS)
        broken = self.put(b"bad description")
        flip(broken, 24)
        later = self.put(b"later", version=2)
        report = self.report("cache", "list", "cache")
        self.assertEqual([each["name"] for each in report["objects"]], ["bad contents"])
        results = {self.folder / each["path"]: each["result"] for each in report["damaged"]}
        self.assertEqual(results, {broken: "MQY_ERROR_FORMAT", later: "MQY_ERROR_VERSION"})
        text = self.memquay("cache", "list", "cache").stdout
        self.assertRegex(text, f"(?m)^damaged: .*{broken.name}")
        self.assertIn("1 object, 100 B, and 2 damaged", text)

    def test_names_and_paths_of_any_bytes_stay_text(self):
        folder = os.fsdecode(b"odd\x1b[2J\xff")
        self.put(b"a\n\x1b[31m\xff\xc2\x9b\xc3\xa9%s", folder=folder)
        self.put(b"n" * 65535, folder=folder)
        flip(self.put(b"broken", folder=folder), 0)
        listed = self.memquay("cache", "list", folder).stdout
        self.assertIn(r"a\x0a\x1b[31m\xff\xc2\x9bé%s", listed)
        for text in (listed, self.assert_fails(["cache", "verify", folder])):
            self.assertIn(r"odd\x1b[2J\xff/memquay-", text)
            self.assertTrue(text.replace("\n", "").isprintable())
        report = self.report("cache", "list", folder)
        self.assertEqual(report["folder"], "odd\x1b[2J\ufffd")
        self.assertEqual(report["folder"], self.report("cache", "clean", folder)["folder"])
        names = {each["name"] for each in report["objects"]}
        self.assertEqual(names, {"a\n\x1b[31m\ufffd\x9bé%s", "n" * 65535})

    def test_clean_deletes_only_what_dead_processes_have_left(self):
        self.put(b"sound")
        flip(self.put(b"damaged"), 0)
        for name in ("notes.txt", "0.spill", "other.work/lock", "other.work/0.spill"):
            self.write(f"cache/{name}", b"not Memquay's")
        live, dead = (f"cache/memquay-{digit * 16}.work" for digit in "ab")
        self.write(f"{live}/0.spill", bytes(5000))
        with self.write(f"{live}/lock", b"").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            kept = self.files()
            self.write(f"{dead}/lock", b"")
            self.write(f"{dead}/0.spill", bytes(8192))
            self.write(f"{dead}/17.spill", bytes(4096))
            self.assertEqual(self.report("cache", "clean", "cache")["freed_bytes"], 12288)
            self.assertFalse((self.folder / dead).exists())
            self.assertEqual(self.files(), kept)
        self.assertRegex(self.memquay("cache", "clean", "cache").stdout, r"^Freed \d\.\d kB")
        self.assertFalse((self.folder / live).exists())

    def test_clean_names_another_machines_work_folder_and_deletes_it_only_when_given_it(self):
        work = f"cache/memquay-{'c' * 16}.work"
        self.write(f"{work}/owner-1234-5678-9a-bc-30-node7", b"")
        self.write(f"{work}/0.spill", bytes(8192))
        report = self.report("cache", "clean", "cache/")
        self.assertEqual((report["freed_bytes"], report["kept"]), (0, [work]))
        self.assertIn(f"\nkept: {work}\n", self.memquay("cache", "clean", "cache").stdout)
        report = self.report("cache", "clean", work)
        self.assertEqual((report["freed_bytes"], report["kept"]), (8192, []))
        self.assertEqual(os.listdir(self.folder / "cache"), [])

    def test_a_leading_tilde_is_the_home_folder(self):
        home = {"HOME": self.folder / "home"}
        stored = self.put(b"kept", folder="home/cache")
        for action in ("list", "verify"):
            (entry,) = self.report("cache", action, "~/cache", env=home)["objects"]
            self.assertEqual(entry["path"], str(stored))
        self.write(f"home/cache/memquay-{'d' * 16}.work/lock", b"")
        self.assertEqual(self.report("cache", "clean", "~/cache", env=home)["kept"], [])
        self.assertEqual(os.listdir(stored.parent), [stored.name])

        model = self.write("home/model.safetensors", encode({"a": Tensor("U8", [1], b"a")}))
        self.memquay("load", model, env={**home, "MQY_CACHE_FOLDER": "~/new/~"})
        self.assertTrue((self.folder / "home/new/~").is_dir())
        self.assertEqual(os.listdir(self.folder), ["home"])
        self.assert_fails(["cache", "list", "~/cache"], "HOME", env={"HOME": None})
