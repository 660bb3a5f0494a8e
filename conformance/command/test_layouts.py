"""Index files and model folders: which files load, and how a missing or wrong one is named."""

import json
import os

from support import (
    METADATA,
    CommandTest,
    encode,
    f32,
)

SOUND = encode({"a": f32(1, 2), "b": f32(3)})


class Layouts(CommandTest):
    INDEX = "model.safetensors.index.json"

    def setUp(self):
        super().setUp()
        self.tensors = {"a": f32(1), "b": f32(2, 3), "c": f32(4)}

    def write_shards(self, pattern, first=1):
        """One for each tensor. Returns the weight map."""
        return {
            name: self.write(pattern.format(number), encode({name: tensor}, METADATA)).name
            for number, (name, tensor) in enumerate(self.tensors.items(), first)
        }

    def write_index(self, name, weight_map):
        index = {"metadata": {"total_size": 1}, "weight_map": weight_map}
        return self.write(name, json.dumps(index, indent=2, ensure_ascii=False).encode())

    def assert_whole(self, path):
        self.assertEqual(self.round_trip(path), (self.tensors, METADATA))

    def test_an_index_or_its_folder_gives_the_listed_shards_alone(self):
        index = self.write_index(self.INDEX, self.write_shards("part{}.safetensors"))
        self.write("consolidated.safetensors", encode({"stray": f32(9)}))
        for path in (index, index.name, self.folder, f"{self.folder}/", "."):
            self.assert_whole(path)
        self.assertEqual(self.report("load", index)["files"], 3)

    def test_a_folder_without_an_index_gives_its_visible_shards(self):
        # Some publishers count from 0, and some of those give the last number in place of the total.
        for first, total in [(1, 3), (0, 3), (0, 2)]:
            folder = f"{first}-{total}"
            self.write_shards(f"{folder}/model-{{:05}}-of-{total:05}.safetensors", first)
            self.write(f"{folder}/._model-00001-of-00003.safetensors", b"macOS")
            self.write(f"{folder}/config.json", b"{}")
            self.assert_whole(folder)

    def test_an_index_saved_on_windows_is_read(self):
        index = self.write_index(self.INDEX, self.write_shards("{}.safetensors"))
        text = index.read_text()
        for mark, ending in [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff\r\n", "\r\n"), (" " * 200, "\r")]:
            index.write_bytes((mark + text.replace("\n", ending) + ending).encode())
            self.assert_whole(index)

    def test_names_may_have_spaces_and_accents(self):
        shards = self.write_shards("mes modèles [1]/pièce {}.safetensors")
        self.write_index("mes modèles [1]/été.safetensors.index.json", shards)
        self.assert_whole("mes modèles [1]")
        latin_1 = os.fsdecode(b"mod\xe8les %s")
        (self.folder / "mes modèles [1]").rename(self.folder / latin_1)
        self.assert_whole(latin_1)

    def test_an_index_may_name_files_in_subfolders(self):
        shards = self.write_shards("..parts../{}..safetensors")
        self.assert_whole(self.write_index(self.INDEX, {k: f"./..parts../{v}" for k, v in shards.items()}))

    def test_the_index_decides_between_two_copies_of_a_tensor(self):
        shards = self.write_shards("{}.safetensors")
        self.write(shards["a"], encode({"a": self.tensors["a"], "c": f32(9)}))
        self.assert_whole(self.write_index(self.INDEX, shards))


class WrongLayouts(CommandTest):
    def write_index(self, weight_map, name="model/model.safetensors.index.json"):
        return self.write(name, json.dumps({"weight_map": weight_map}).encode())

    def test_a_missing_or_short_shard_is_named(self):
        self.write("model/1.safetensors", encode({"w": f32(1)}))
        self.write_index({"w": "1.safetensors", "a": "2.safetensors", "b": "2.safetensors"})
        self.assert_fails(["load", "model"], "shard is missing", "model/2.safetensors: ", "No such file")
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
        ways_out = [f"{way}/{outside.name}" for way in (self.folder, "..", "./..", ".//..", "inner/../..")]
        for name in (*ways_out, "..", ".", "./", "inner/..", "inner/.", "/", "", 7, None, ["a"]):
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

    def test_a_folder_without_weights_is_said_to_hold_what_it_does(self):
        for number, (name, *phrases) in enumerate(
            [
                ("README.md",),
                ("pytorch_model.bin", "pytorch_model.bin is in PyTorch's format", "convert"),
                ("consolidated.00.pth", "consolidated.00.pth is in PyTorch's format"),
                ("llama.Q4_K_M.gguf", "llama.Q4_K_M.gguf is a GGUF file"),
                ("model.onnx", "model.onnx is an ONNX file"),
                ("model.safetensors.crdownload", "crdownload is a download that has not finished"),
                ("unet/diffusion_pytorch_model.safetensors", "its folder unet has"),
                ("models--org--name/refs/main", "models--org--name is a cached model"),
            ]
        ):
            with self.subTest(name):
                self.write(f"{number}/config.json", b"{}")
                self.write(f"{number}/{name}", SOUND)
                self.assert_fails(["load", str(number)], f"{number}: ", "no *.safetensors", *phrases)

    def test_a_folder_with_two_checkpoints_is_not_guessed_at(self):
        self.write("model/x.safetensors", SOUND)
        self.write("model/y.safetensors", SOUND)
        self.assert_fails(["load", "model"], "x.safetensors", "y.safetensors", "name the one")
        for stem in "xy":
            self.write_index({"a": f"{stem}.safetensors"}, f"model/{stem}.safetensors.index.json")
        self.assert_fails(["load", "model"], "x.safetensors.index", "y.safetensors.index", "name the one")
