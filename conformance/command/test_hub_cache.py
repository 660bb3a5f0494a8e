"""A Hugging Face cache, laid out as huggingface_hub does it."""

import hashlib
import json
import shutil

from support import CommandTest, encode, f32

MODEL = "hub/models--org--name"
INDEX = "model.safetensors.index.json"
OLD, NEW = "0a" * 20, "1b" * 20
TENSORS = {"a": f32(1), "b": f32(2, 3)}


class HubCache(CommandTest):
    def setUp(self):
        super().setUp()
        self.model = self.folder / MODEL
        self.download(OLD, "model.safetensors", encode({"old": f32(9)}))
        shards = {name: f"model-0000{number}-of-00002.safetensors" for number, name in enumerate(TENSORS, 1)}
        self.download(NEW, "config.json", b"{}")
        self.download(NEW, INDEX, json.dumps({"weight_map": shards}).encode())
        for name, shard in shards.items():
            self.last_link = self.download(NEW, shard, encode({name: TENSORS[name]}))
        self.reference = self.write(f"{MODEL}/refs/main", NEW.encode())

    def download(self, revision, name, content):
        blob = self.write(f"{MODEL}/blobs/{hashlib.sha256(content).hexdigest()}", content)
        link = self.model / "snapshots" / revision / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(f"../../blobs/{blob.name}")
        return link

    def test_the_models_folder_its_snapshot_and_its_index_load(self):
        (self.folder / "shortcut").symlink_to(f"{MODEL}/snapshots/{NEW}")
        for path in (MODEL, f"{MODEL}/", f"{MODEL}/snapshots/{NEW}", "shortcut", f"shortcut/{INDEX}"):
            self.assertEqual(self.round_trip(path), (TENSORS, {}), path)

    def test_refs_main_chooses_the_revision(self):
        self.reference.write_text(f"{OLD}\r\n")
        self.assertEqual(self.round_trip(MODEL), ({"old": f32(9)}, {}))

    def test_without_refs_main_only_a_single_revision_loads(self):
        shutil.rmtree(self.reference.parent)
        self.assert_fails(["load", MODEL], OLD, NEW, "name the one")
        shutil.rmtree(self.model / "snapshots" / OLD)
        self.assertEqual(self.round_trip(MODEL), (TENSORS, {}))
        shutil.rmtree(self.model / "snapshots" / NEW)
        self.assert_fails(["load", MODEL], "snapshots: ", "no revision")

    def test_refs_main_must_name_a_snapshot(self):
        self.write("outside/model.safetensors", encode(TENSORS))
        for text in ("", "..", "../../../outside", str(self.folder / "outside")):
            self.reference.write_text(text)
            self.assert_fails(["load", MODEL], "refs/main: ", "does not name a revision")
        self.reference.write_text("2c" * 20)
        self.assert_fails(["load", MODEL], "refs/main: ", "2c" * 20, "not in")

    def test_an_interrupted_download_is_named(self):
        blob = self.last_link.resolve()
        partial = blob.rename(blob.with_suffix(".incomplete"))
        self.assert_fails(["load", self.last_link.parent], self.last_link, f"link to ../../blobs/{blob.name}")
        self.last_link.unlink()
        self.assert_fails(["load", MODEL], self.last_link.name, "is missing", "not finished", partial.name)

    def test_a_snapshot_copied_without_its_blobs_is_named(self):
        shutil.copytree(self.last_link.parent, self.folder / "copy", symlinks=True)
        self.assert_fails(["load", "copy"], f"copy/{INDEX}: ", "link copied without its file")

    def test_a_revision_without_safetensors_is_said_to_hold_what_it_does(self):
        self.download("2c" * 20, "pytorch_model.bin", b"PK\3\4")
        self.reference.write_text("2c" * 20)
        self.assert_fails(["load", MODEL], "2c" * 20, "pytorch_model.bin is in PyTorch's format")

    def test_the_folders_around_a_model_point_to_it(self):
        self.assert_fails(["load", "hub"], "models--org--name", "name the folder")
        self.assert_fails(["load", f"{MODEL}/snapshots"], OLD, "name the one")
