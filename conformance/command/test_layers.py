"""Choosing layers. What each of them does is tested in conformance/layers."""

import fcntl
import json
import os

from support import CommandTest, encode, f32


class Layers(CommandTest):
    def load(self, **env):
        model = self.write("model.safetensors", encode({"w": f32(1, 2, 3)}))
        return self.memquay("load", model, "--verify", env=env).stderr

    def test_without_layers_no_trace_is_written(self):
        self.assertEqual(self.load(MQY_TRACE_FILE="trace.json"), "")
        self.assertEqual(list(self.folder.glob("*.json")), [])

    def test_the_command_is_clean_under_both_in_any_spelling(self):
        for layers in ("validation,trace", " Trace ; VALIDATION\r", '"trace:validation,"'):
            with self.subTest(layers):
                self.assertEqual(self.load(MQY_LAYERS=layers), "")
                (path,) = self.folder.glob("memquay-trace-[0-9]*.json")
                events = json.loads(path.read_text(encoding="utf-8"))
                path.unlink()
                read = [event["args"] for event in events if "route" in event["args"]]
                self.assertEqual([arguments["bytes"] for arguments in read], [12])

    def test_the_trace_goes_to_the_home_folder_and_is_private(self):
        self.addCleanup(os.umask, os.umask(0))
        earlier = self.write("100%p/earlier.json", b"[]")
        for name in ("new.json", earlier.name):
            self.assertEqual(
                self.load(MQY_LAYERS="trace", MQY_TRACE_FILE=f"~/{name}", HOME=earlier.parent), ""
            )
            path = earlier.parent / name
            self.assertIn("mqy_context_create", [event["name"] for event in json.loads(path.read_bytes())])
            self.assertEqual(path.stat().st_mode & 0o777, 0o600)

    def test_an_unknown_layer_gets_a_warning(self):
        self.assertIn(
            'MQY_LAYERS is "trace,tracer", but takes validation', self.load(MQY_LAYERS="trace,tracer")
        )

    def test_a_trace_that_cannot_be_opened_gets_a_warning_and_the_work_goes_on(self):
        said = self.load(MQY_LAYERS="trace", MQY_TRACE_FILE="missing/trace.json")
        self.assertIn("there will be no trace; set MQY_TRACE_FILE: missing/trace.json: cannot open", said)

    def test_a_file_that_another_process_is_tracing_to_is_left_alone(self):
        taken = self.write("trace.json", b"[]")
        with taken.open("rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.assertEqual(self.load(MQY_LAYERS="trace", MQY_TRACE_FILE=taken), "")
        self.assertEqual(taken.read_bytes(), b"[]")
        (own,) = self.folder.glob("trace.json.[0-9]*")
        self.assertIn("mqy_context_create", [event["name"] for event in json.loads(own.read_bytes())])
