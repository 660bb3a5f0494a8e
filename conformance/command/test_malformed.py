"""Truncated and malformed safetensors files: each error names the file and the cause."""

import json
import os
import struct

from support import CommandTest, encode, entry, f32, frame

SOUND = encode({"a": f32(1, 2), "b": f32(3)})
BYTE = entry("U8", [1], 0, 1)


class Files(CommandTest):
    def assert_refused(self, content, *causes):
        with self.subTest(content[:120]):
            path = self.write("bad.safetensors", content)
            self.assert_fails(["load", path], f"{path}: ", *causes)

    def test_what_is_no_regular_file_is_refused_without_waiting(self):
        os.mkfifo(self.folder / "pipe")
        (self.folder / "dangling").symlink_to("nowhere")
        self.assert_fails(["load", "pipe"], "pipe: ", "not a regular file")
        self.assert_fails(["load", "dangling"], "dangling: ", "link to nowhere, which does not exist")
        self.assert_fails(["load", "absent"], "absent: ", "No such file")

    def test_a_file_cut_anywhere_is_said_to_be_cut_short(self):
        for size in (0, 7, 8, 20, len(SOUND) - 13, len(SOUND) - 12):
            self.assert_refused(SOUND[:size], f"has {size}", "cut short")
        self.assert_refused(SOUND[:-1], f'"b" ends at byte {len(SOUND)}', f"has {len(SOUND) - 1}")

    def test_a_header_over_the_limit_is_refused(self):
        for size in (100_000_001, 2**63, 2**64 - 1):
            self.assert_refused(struct.pack("<Q", size) + b"{}", size, "limit is 100000000")

    def test_a_header_must_be_one_json_object_in_utf8(self):
        whole = json.dumps({"a": BYTE}).encode()
        broken = [whole[:size] for size in range(1, len(whole))]
        broken += [
            whole[:-1] + b",}",
            whole.replace(b":", b"", 1),
            whole[:-1] + b' "b": 1}',
            b"{,}",
            b"{1: 2}",
        ]
        broken += [text.replace(b"1]", b"1\0]", 1) for text in (whole, whole[:-1])]
        strings = [
            rb"\x",
            rb"\u12",
            rb"\ud800",
            rb"\udc00",
            rb"\ud800\u0041",
            b"\n",
            b"\xc0\x80",
            b"\xc3\xa9\xa9",
        ]
        broken += [b'{"%b": 1}' % text for text in strings]
        broken += [b'{"a": %b}' % value for value in b"01 - 1. .5 1e +1 nul True [1,] [1}".split()]
        for header in (*broken, b"{} {}", b"{}\0", b'{"\xff": 1}'):
            self.assert_refused(frame(header), "not valid JSON")
        for header in (b"", b"[]", b"null", b"7", b"\xef\xbb\xbf{}"):
            self.assert_refused(frame(header), "not a JSON object")

    def test_a_name_may_not_come_twice(self):
        header = json.dumps({"a": BYTE, "b": entry("U8", [1], 1, 2)}).replace('"b"', '"a"')
        self.assert_refused(frame(header.encode(), bytes(2)), "duplicate", '"a"')
        self.assert_refused(frame(b'{"__metadata__": {}, "__metadata__": {}}'), "duplicate")
        self.assert_refused(frame(b'{"a": {"shape": [], "shape": []}}'), "duplicate", '"shape"')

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
            *(
                ({**BYTE, "shape": [1, size]}, "dimension 1")
                for size in (-1, 1.5, 1.0, 2**63, 2**64 + 1, "1", None)
            ),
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
