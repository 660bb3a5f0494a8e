"""Missing, truncated and malformed checkpoints: each error names the file and the cause."""

import json
import os
import struct

from support import CommandTest, encode, entry, f32, frame

SOUND = encode({"a": f32(1, 2), "b": f32(3)})
BYTE = entry("U8", [1], 0, 1)
HOSTILE = "a\x1b[2J\r\n\x07\x9bb"


class Files(CommandTest):
    def assert_refused(self, content, *causes):
        with self.subTest(content[:120]):
            path = self.write("bad.safetensors", content)
            self.assert_fails(["load", path], f"{path}: ", *causes)

    def test_what_is_no_regular_file_is_refused_without_waiting(self):
        os.mkfifo(self.folder / "pipe")
        (self.folder / "dangling").symlink_to("nowhere")
        self.assert_fails(["load", "pipe"], "pipe: ", "not a regular file")
        self.assert_fails(["load", "dangling"], "dangling: ", "No such file")

    def test_a_file_cut_anywhere_is_said_to_be_cut_short(self):
        for size in (0, 7, 8, 20, len(SOUND) - 13, len(SOUND) - 12):
            self.assert_refused(SOUND[:size], f"has {size}", "cut short")
        self.assert_refused(SOUND[:-1], f'"b" ends at byte {len(SOUND)}', f"has {len(SOUND) - 1}")

    def test_what_people_have_in_place_of_weights_is_recognised(self):
        pointer = (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 548105171\n"
        )
        self.assert_refused(pointer, "Git LFS pointer", "git lfs pull")
        self.assert_refused(b"<!DOCTYPE html>\n<title>404</title>", "web page")
        self.assert_refused(b"\r\n<html><body>Sign in</body></html>", "web page")
        self.assert_refused(b"GGUF\3\0\0\0" + bytes(64), "GGUF")
        self.assert_refused(b"PK\3\4\0\0\x08\x08" + bytes(64), "zip archive")

    def test_a_header_over_the_limit_is_refused(self):
        for size in (100_000_001, 2**63, 2**64 - 1):
            self.assert_refused(struct.pack("<Q", size) + b"{}", size, "limit is 100000000")

    def test_a_header_must_be_one_json_object_in_utf8(self):
        for header in (b"", b"{", b"{} {}", b"{}\0", b'{"\xff": 1}', b"\xef\xbb\xbf{}", b"[" * 100_000):
            self.assert_refused(frame(header), "not valid JSON")
        for header in (b"[]", b"null", b"7"):
            self.assert_refused(frame(header), "not a JSON object")

    def test_a_name_may_not_come_twice(self):
        header = json.dumps({"a": BYTE, "b": entry("U8", [1], 1, 2)}).replace('"b"', '"a"')
        self.assert_refused(frame(header.encode(), bytes(2)), "duplicate", '"a"')

    def test_metadata_must_map_strings_to_strings(self):
        self.assert_refused(frame({"__metadata__": ["pt"]}), "__metadata__ is not a JSON object")
        self.assert_refused(frame({"__metadata__": {"epoch": 3}}), '"epoch"', "not a string")

    def test_tensors_must_tile_the_data(self):
        self.assert_refused(frame({"a": entry("U8", [1], 1, 2)}, bytes(2)), '"a"', "hole")
        self.assert_refused(frame({"a": BYTE, "b": entry("U8", [1], 2, 3)}, bytes(3)), '"b"', "hole")
        self.assert_refused(frame({"a": BYTE, "b": BYTE}, bytes(1)), '"b"', "overlap")
        self.assert_refused(SOUND + b"\n", "1 trailing byte")
        self.assert_refused(frame({}, bytes(3)), "3 trailing bytes")

    def test_a_wrong_entry_is_named_with_its_fault(self):
        for fields, cause in [
            (7, "not a JSON object"),
            *(({key: BYTE[key] for key in BYTE if key != lost}, f'no "{lost}"') for lost in BYTE),
            ({**BYTE, "dtype": "F24"}, 'unknown dtype "F24"'),
            *(({**BYTE, "shape": [1, size]}, "dimension 1") for size in (-1, 1.5, "1", None)),
            *(({**BYTE, "data_offsets": span}, "[begin, end]") for span in ([1], [0, 1, 2], [1, 0], [-1, 0])),
            (entry("F32", [2], 0, 1), "needs 8 bytes"),
            (entry("U8", [0], 0, 1), "needs 0 bytes"),
            (entry("F4", [3], 0, 1), "not whole bytes"),
            (entry("F6_E2M3", [1], 0, 1), "not whole bytes"),
            (entry("U8", [2**32, 2**32], 0, 0), "overflows"),
            (entry("F64", [2**61], 0, 0), "overflows"),
            (entry("U8", [2**60], 0, 2**60), "cut short"),
        ]:
            self.assert_refused(frame({"w": fields}, bytes(1)), 'tensor "w"', cause)


class Layouts(CommandTest):
    def write_index(self, weight_map, name="model/model.safetensors.index.json"):
        return self.write(name, json.dumps({"weight_map": weight_map}).encode())

    def test_a_missing_or_short_shard_is_named(self):
        self.write("model/1.safetensors", encode({"w": f32(1)}))
        self.write_index({"w": "1.safetensors", "a": "2.safetensors", "b": "2.safetensors"})
        self.assert_fails(["load", "model"], "model/2.safetensors: ", "No such file")
        self.write("model/2.safetensors", SOUND[:-1])
        self.assert_fails(["load", "model"], "model/2.safetensors: ", "cut short")

    def test_a_missing_shard_is_noticed_without_an_index(self):
        for stem, present, missing in [
            ("model", (2, 3), 1),
            ("model", (1, 3), 2),
            ("model", (1, 2), 3),
            ("model", (0, 2), 1),
            ("model", (0,), 1),
            ("mixture-of-experts", (1, 3), 2),
        ]:
            with self.subTest(stem, present=present):
                folder, pattern = f"{stem}{present}", stem + "-{:05}-of-00003.safetensors"
                for number in present:
                    self.write(f"{folder}/{pattern.format(number)}", encode({str(number): f32(1)}))
                self.assert_fails(["load", folder], f"{folder}: ", f"{pattern.format(missing)} is missing")

    def test_an_index_may_not_name_a_file_outside_its_folder(self):
        outside = self.write("outside.safetensors", SOUND)
        (self.folder / "model/inner").mkdir(parents=True)
        for name in (str(outside), f"../{outside.name}", f"inner/../../{outside.name}", "..", "", 7):
            with self.subTest(name):
                index = self.write_index({"a": name})
                self.assert_fails(["load", index], f"{index}: ", '"a"', "inside the index's folder")

    def test_a_tensor_must_be_in_the_shard_that_the_index_names(self):
        self.write("model/1.safetensors", SOUND)
        index = self.write_index({"a": "1.safetensors", "lost": "1.safetensors"})
        self.assert_fails(["load", index], f"{index}: ", '"lost"', "1.safetensors")

    def test_other_json_is_no_index(self):
        for content, cause in [(b'{"model_type": "gpt2"}', "weight_map"), (b'{"weight', "not valid JSON")]:
            self.assert_fails(["load", self.write("config.json", content)], "config.json: ", cause)

    def test_a_folder_without_weights_is_refused(self):
        self.write("model/pytorch_model.bin", b"PK")
        self.assert_fails(["load", "model"], "model: ", "no *.safetensors")

    def test_a_folder_with_two_checkpoints_is_not_guessed_at(self):
        self.write("model/x.safetensors", SOUND)
        self.write("model/y.safetensors", SOUND)
        self.assert_fails(["load", "model"], "x.safetensors", "y.safetensors", "name the one")
        for stem in "xy":
            self.write_index({"a": f"{stem}.safetensors"}, f"model/{stem}.safetensors.index.json")
        self.assert_fails(["load", "model"], "x.safetensors.index", "y.safetensors.index", "name the one")


class ControlCharacters(CommandTest):
    def assert_escaped(self, text):
        self.assertIn(r"a\x1b[2J\x0d\x0a\x07\xc2\x9bb", text)
        self.assertTrue(text.replace("\n", "").isprintable(), repr(text))

    def test_a_terminal_gets_them_escaped(self):
        path = self.write("bad.safetensors", frame({HOSTILE: 7}))
        self.assert_escaped(self.assert_fails(["load", path]))
        self.assert_escaped(self.assert_fails(["load", HOSTILE]))
        self.assert_escaped(self.memquay("load", self.write("sound", SOUND), "--save", HOSTILE).stdout)
        self.assert_escaped(self.memquay("info", env={"MQY_LOG": HOSTILE}).stderr)
        self.assert_escaped(self.memquay("info", env={"MQY_ADAPTERS": HOSTILE, "MQY_LOG": "info"}).stderr)
        self.assert_escaped(self.memquay("info", "--config", env={"MQY_ADAPTERS": HOSTILE}).stdout)

    def test_json_gets_them_escaped_and_stays_valid_beside_stray_bytes(self):
        path = self.write(HOSTILE + os.fsdecode(b"\xff"), SOUND)
        text = self.memquay("load", path.name, "--json").stdout
        self.assertTrue(text.replace("\n", "").isprintable(), repr(text))
        self.assertEqual(json.loads(text)["path"], HOSTILE + "\N{REPLACEMENT CHARACTER}")
