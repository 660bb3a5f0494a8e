"""Names from files and from the environment cannot steer a terminal."""

import json
import os

from support import (
    CommandTest,
    Tensor,
    encode,
    f32,
    frame,
)

SOUND = encode({"a": f32(1, 2), "b": f32(3)})
HOSTILE = "a\x1b[2J\r\n\x07\x9b\x7f\u202e\u2066\u2028é重"


class ControlCharacters(CommandTest):
    def assert_escaped(self, text):
        self.assertIn(r"a\x1b[2J\x0d\x0a\x07\xc2\x9b\x7f\xe2\x80\xae\xe2\x81\xa6\xe2\x80\xa8é重", text)
        self.assertTrue(text.replace("\n", "").isprintable(), repr(text))

    def test_a_terminal_gets_them_escaped(self):
        path = self.write("bad.safetensors", frame({HOSTILE: 7}))
        self.assert_escaped(self.assert_fails(["load", path]))
        self.assert_escaped(self.assert_fails(["load", HOSTILE]))
        self.assert_escaped(self.memquay("load", self.write("sound", SOUND), "--save", HOSTILE).stdout)
        self.assert_escaped(self.memquay("info", env={"MQY_LOG": HOSTILE}).stderr)
        misnamed = {"MQY_ADAPTERS": HOSTILE, "MQY_LOG": "info"}
        self.assert_escaped(self.memquay("info", env=misnamed, status=1).stderr)
        self.assert_escaped(self.memquay("info", "--config", env=misnamed, status=1).stdout)

    def test_names_from_an_index_and_from_metadata_are_escaped(self):
        for weight_map in ({HOSTILE: "/"}, {"a": HOSTILE}):
            index = self.write("index.json", json.dumps({"weight_map": weight_map}).encode())
            self.assert_escaped(self.assert_fails(["load", index]))
        path = self.write("bad.safetensors", frame({"__metadata__": {HOSTILE: 7}}))
        self.assert_escaped(self.assert_fails(["load", path]))

    def test_a_long_name_leaves_room_for_the_cause(self):
        path = self.write("packed.safetensors", encode({HOSTILE * 1000: Tensor("F4", [2], b"a")}))
        self.assert_escaped(self.assert_fails(["load", path, "--shard", "0/2"], "split a byte"))
        path = self.write("bad.safetensors", frame({HOSTILE * 1000: 7}))
        self.assert_escaped(self.assert_fails(["load", path], "not a JSON object"))

    def test_they_are_saved_as_they_were(self):
        tensors = {HOSTILE: f32(1)}
        self.assertEqual(self.round_trip(self.write("model", encode(tensors))), (tensors, {}))

    def test_json_gets_them_escaped_and_stays_valid_beside_stray_bytes(self):
        path = self.write(HOSTILE + os.fsdecode(b"\xff"), SOUND)
        text = self.memquay("load", path.name, "--json").stdout
        self.assertTrue(text.replace("\n", "").isprintable(), repr(text))
        self.assertEqual(json.loads(text)["path"], HOSTILE + "\N{REPLACEMENT CHARACTER}")
