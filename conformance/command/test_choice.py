"""A folder with more than a model in it gives one whole model, or an error that says how to choose."""

import itertools
import json
import re
import unicodedata

from support import CommandTest, encode, f32

INDEX = "model.safetensors.index.json"


def shards(pattern, total, numbers=None):
    return [pattern.format(f"{number:05}-of-{total:05}") for number in numbers or range(1, total + 1)]


TWO, THREE = (shards("model-{}.safetensors", total) for total in (2, 3))
HALVES = shards("model.fp16-{}.safetensors", 2)
SINGLE = ["model.safetensors"]


def tensors_of(files):
    """Each file holds one tensor, of its own name, so any mixture would load."""
    return {name: f32(len(name)) for name in files}


class Choice(CommandTest):
    numbers = itertools.count()

    def fill(self, files, indexes=None):
        folder = f"folder{next(self.numbers)}"
        for name, tensor in tensors_of(files).items():
            self.write(f"{folder}/{name}", encode({name: tensor}))
        for name, listed in (indexes or {}).items():
            self.write(f"{folder}/{name}", json.dumps({"weight_map": dict(zip(listed, listed))}).encode())
        return folder

    def assert_gives(self, path, files):
        self.assertEqual(self.round_trip(path)[0], tensors_of(files))

    def test_variants_adapters_and_leftovers_are_passed_over(self):
        unet = "diffusion_pytorch_model"
        for model, others, indexes in [
            (TWO, ["consolidated.safetensors", "adapter_model.safetensors"], {}),
            (TWO, [*HALVES, "model-00001-of-00002 (1).safetensors"], {}),
            (TWO, THREE[2:], {}),
            (TWO, [], {INDEX: THREE}),
            (TWO, THREE[:1], {INDEX: THREE}),
            (TWO, THREE, {INDEX: TWO}),
            (TWO, HALVES, {INDEX: TWO, "model.safetensors.index.fp16.json": HALVES}),
            (THREE, [], {INDEX: THREE[:2]}),
            (TWO, [], {INDEX: []}),
            (HALVES, [], {INDEX: THREE, "model.safetensors.index.fp16.json": HALVES}),
            (SINGLE, ["model.fp16.safetensors", "model_1.safetensors", "vae.safetensors"], {INDEX: TWO}),
            ([*SINGLE, "mtp.safetensors"], [], {INDEX: [*SINGLE, "mtp.safetensors"]}),
            ([f"{unet}.safetensors"], [f"{unet}.fp16.safetensors", f"{unet}.non_ema.safetensors"], {}),
            ([f"{unet}.fp16.safetensors"], ["pytorch_lora_weights.safetensors"], {}),
            (["llama-3.1.safetensors"], ["llama-3.1-fp8.safetensors", "optimizer.safetensors"], {}),
            (["adapter_model.safetensors"], ["optimizer.pt"], {}),
            (shards("model.safetensors-{}.safetensors", 2), ["vae.safetensors"], {}),
            ([f"part{number}.safetensors" for number in range(11)], ["adapter.safetensors"], {}),
        ]:
            with self.subTest(model=model, others=others, indexes=indexes):
                self.assert_gives(self.fill(model + others, indexes), model)

    def test_each_rival_is_named_by_a_path_that_loads_it(self):
        for models, indexes in [
            ([TWO, THREE], {}),
            ([SINGLE, TWO], {}),
            ([SINGLE, TWO], {INDEX: TWO}),
            ([HALVES, ["model.bf16.safetensors"]], {}),
            ([shards("a[1]-{}.safetensors", 2), shards("a[1]-ema-{}.safetensors", 2)], {}),
            ([["clip.safetensors"], ["vae.safetensors"]], {}),
            ([["epoch-1.safetensors"], ["epoch-3.safetensors"], ["epoch-4.safetensors"]], {}),
            ([["layer0.safetensors", "layer1.safetensors"], ["embed.safetensors"]], {}),
        ]:
            with self.subTest(models=models, indexes=indexes):
                files = list(itertools.chain(*models))
                folder = self.fill(files, indexes)
                *names, everything = re.findall(r"'(.*?)'", self.assert_fails(["load", folder], "several"))
                got = [sorted(self.round_trip(f"{folder}/{name}")[0]) for name in names]
                self.assertCountEqual(got, models)
                self.assert_gives(f"{folder}/{everything}", files)

    def test_nothing_else_loads_in_place_of_a_model_that_lacks_a_shard(self):
        for files, indexes, missing, whole in [
            ([TWO[0], "adapter_model.safetensors"], {}, TWO[1], "adapter_model.safetensors"),
            ([TWO[1], *HALVES], {}, TWO[0], "model.fp16-*-of-00002.safetensors"),
            (["consolidated.safetensors"], {INDEX: TWO}, TWO[0], "consolidated.safetensors"),
            (TWO, {INDEX: [*TWO, "mtp.safetensors"]}, "mtp.safetensors", "model-*-of-00002.safetensors"),
            ([*TWO, THREE[1]], {INDEX: [TWO[0], THREE[1]]}, TWO[1], "model-*-of-00002.safetensors"),
        ]:
            with self.subTest(files=files, indexes=indexes):
                self.assert_fails(["load", self.fill(files, indexes)], missing, "missing", f"'{whole}'")

    def test_an_index_that_skips_a_shard_is_believed_only_if_it_is_named(self):
        folder = self.fill(THREE[:2], {INDEX: THREE[:2]})
        self.assert_fails(["load", folder], f"{THREE[2]} is missing", "name the index")
        self.assert_gives(f"{folder}/{INDEX}", THREE[:2])

    def test_an_index_of_other_tensors_leads_to_the_shards(self):
        folder = self.fill(TWO)
        self.write(f"{folder}/{INDEX}", json.dumps({"weight_map": dict(zip("ab", TWO))}).encode())
        self.assert_fails(["load", folder], "does not hold", "'model-*-of-00002.safetensors'")

    def test_a_shard_above_the_total_loads_only_by_an_index(self):
        files = shards("model-{}.safetensors", 2, (1, 2, 3))
        self.assert_fails(["load", self.fill(files)], files[2], "above its total")
        self.assert_gives(self.fill(files, {INDEX: files}), files)

    def test_a_pattern_must_match_a_whole_set(self):
        folder = self.fill(THREE[1:])
        self.assert_fails(["load", f"{folder}/model*"], f"{THREE[0]} is missing")
        self.assert_fails(["load", f"{folder}/other*"], "no safetensors file matches other*")

    def test_names_match_across_normal_forms(self):
        for stored, typed in [("NFC", "NFD"), ("NFD", "NFC")]:
            files = shards(unicodedata.normalize(stored, "modèle 한-{}.safetensors"), 2)
            listed = [unicodedata.normalize(typed, name) for name in files]
            self.assert_gives(self.fill(files, {INDEX: listed}), files)
            self.assert_gives(self.fill([files[0], listed[1]]), [files[0], listed[1]])
            self.assert_gives(f"{self.fill(files)}/{listed[0]}", files[:1])
            inner = [unicodedata.normalize(stored, "été/1.safetensors")]
            self.assert_gives(self.fill(inner, {INDEX: [unicodedata.normalize(typed, inner[0])]}), inner)

    def test_a_name_that_mixes_normal_forms_is_found(self):
        stored = ["\u00e9te\u0301.safetensors"]
        self.assert_gives(f"{self.fill(stored)}/\u00e9t\u00e9.safetensors", stored)

    def test_the_exact_spelling_comes_first(self):
        files = [unicodedata.normalize(form, "é.safetensors") for form in ("NFC", "NFD")]
        folder = self.fill(files)
        for name in files:
            self.assert_gives(f"{folder}/{name}", [name])
