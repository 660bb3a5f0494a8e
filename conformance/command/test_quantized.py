"""memquay load --dtype, on quantized models as their exporters write them."""

import json
import math
import re

from support import CommandTest, Tensor, encode

BITS = {"F8_E4M3": 8, "F8_E5M2": 8, "F8_E8M0": 8, "U8": 8, "I8": 8, "F16": 16, "BF16": 16, "I16": 16}
BITS.update({"F32": 32, "I32": 32, "U32": 32, "I64": 64, "F64": 64})
FLOATS = {"F8_E4M3", "F8_E5M2", "F16", "BF16", "F32"}

# The tensors of one layer. None of them may change.
EXPORTS = {
    "compressed-tensors": "fc.weight F8_E4M3[4,8] fc.weight_scale BF16[4,1] fc.input_scale BF16[1]",
    "packed": "fc.weight_packed I32[4,1] fc.weight_scale F16[4,1] fc.weight_shape I64[2] "
    "fc.weight_g_idx I32[8]",
    "DeepSeek": "fc.weight F8_E4M3[4,8] fc.weight_scale_inv F32[1,1] "
    "w1.weight F8_E4M3[4,8] w1.scale F32[1,1]",
    "NVFP4": "fc.weight U8[4,4] fc.weight_scale F8_E4M3[4,1] fc.weight_scale_2 F32[] fc.input_scale F32[]",
    "modelopt": "fc.weight F8_E4M3[4,8] fc.weight_quantizer._amax F32[] "
    "fc.input_quantizer._pre_quant_scale F16[8]",
    "MXFP4": "experts.up_blocks U8[2,4,1,16] experts.up_scales U8[2,4,1]",
    "MXFP8": "fc.weight F8_E4M3[4,32] fc.weight_exponent F8_E8M0[4,1]",
    "experts": "experts.up F8_E4M3[2,4,8] experts.up_scale_inv F32[2,1,1] experts.up_input_scale F32[2]",
    "GPTQ and AWQ": "fc.qweight I32[1,8] fc.qzeros I32[1,1] fc.scales F16[1,8] fc.g_idx I32[8]",
    "bitsandbytes 8": "fc.weight I8[4,8] fc.SCB F32[4] fc.weight_format U8[]",
    "bitsandbytes 4": "fc.weight U8[16,1] fc.weight.absmax F32[1] fc.weight.nested_quant_map F32[256]",
    "bitsandbytes in floats": "fc.weight BF16[8,1] fc.weight.quant_map F32[16] fc.weight.absmax F32[1] "
    "fc.weight.quant_state.bitsandbytes__nf4 U8[9]",
    "quanto": "fc.weight._data F8_E4M3[4,8] fc.weight._scale F16[4,1] fc.output_scale F16[]",
    "quanto 4": "fc.weight._data._data U8[2,8] fc.weight._scale F16[4,1] fc.weight._shift F16[4,1]",
    "torchao": "fc._weight_qdata F8_E4M3[4,8] fc._weight_scale F32[4,1] "
    "v.weight:qdata F8_E5M2[4,8] v.weight:scale F32[]",
    "HQQ": "fc.W_q U8[2,8] fc.scale F16[4,1] fc.zero F16[4,1] fc.nbits I32[]",
    "HQQ in floats": "fc.W_q F16[2,4] fc.scale F16[4,1] fc.zero F16[4,1] fc.view_as_float U8[]",
    "MLX": "fc.weight U32[4,1] fc.scales F16[4,1] fc.biases F16[4,1]",
    "ComfyUI": "scaled_fp8 F8_E4M3[0] fc.weight F8_E4M3[4,8] fc.scale_weight F32[] fc.scale_input F32[]",
    "Mistral": "fc.weight F8_E4M3[4,8] fc.qscale_weight BF16[] kv_fake_quantizer.qscale_act BF16[]",
    "AQLM": "fc.codes I16[4,1,1] fc.codebooks F16[1,4,1,8] fc.scales F16[4,1,1,1]",
    "EXL3": "fc.trellis I16[1,1,32] fc.suh F16[16] fc.svh F16[16]",
    "GPTQ in 64 bits": "fc.qweight I64[1,8] fc.qzeros I64[1,1] fc.scales F16[1,8] fc.g_idx I32[8]",
    "QuIP#": "fc.Qidxs I16[4,1] fc.SU F16[8] fc.SV F16[4] fc.Wscale F32[]",
    "VPTQ": "fc.indices I32[1,4,1] fc.centroids.weight F16[1,64] fc.weight_scale F16[8] fc.perm I16[8]",
    "palette": "fc.weight_idx U8[4,8] fc.weight_codebook F16[16]",
    "one scale a row": "fc.w F8_E4M3[4,8] fc.s F32[4] v.w_q I8[4,8] v.w_s F16[8]",
    "cache": "attn.k_scale F32[] attn.v_scale F32[1] attn.q_scale F32[] attn.prob_scale F32[]",
    "unknown names": "fc.weight F8_E5M2[4,8] fc.alpha F32[4] v.w F8_E4M3[4,8] v.s F32[]",
    "outside": "fc.weight F8_E4M3[4,8] fc_scale F32[] v.weight F8_E4M3[4,8] v.observer.scale F32[1]",
}

# All that have a floating type convert, whatever else the model has.
ORDINARY = """fc.bias F16[4] experts.up_bias BF16[2,4] embed.weight BF16[4,8] quant_conv.weight F16[4,4]
    query_norm.scale BF16[8] key_norm.scale F8_E4M3[8] ln.scale F32[8] ln.bias F32[8]
    clip.logit_scale F32[] clip.text_projection F8_E4M3[4,8] cast.weight F8_E4M3[4,8] cast.bias F32[4]
    block.layer_scale_1 F32[8] block.scale_shift_table F32[6,8] block.modulation F8_E4M3[1,6,8]
    embeddings.position_ids I32[1,8] embeddings.class_embedding F32[1,4]
    gpt.bias U8[1,1,4,4] gpt.masked_bias F32[] gate.weight BF16[4,8] gate.table I32[8,8]
    head.tril U8[4,4] head.gain F32[1] ema.step I32[] ema.scale F32[8] vocab.ids I32[8] vocab.scale F32[8]
    bn.weight F8_E4M3[4] bn.running_mean F32[4] bn.num_batches_tracked I64[]"""


def tensors_of(text, prefix=""):
    tensors = {}
    for name, dtype, dimensions in re.findall(r"(\S+) (\w+)\[(.*?)\]", text):
        shape = [int(size) for size in dimensions.split(",") if size]
        tensors[prefix + name] = Tensor(dtype, shape, b"\x3a" * (math.prod(shape) * BITS[dtype] // 8))
    return tensors


class Quantized(CommandTest):
    def assert_conversion(self, path, kept, converted):
        got, _ = self.round_trip(path, "--dtype", "f64")
        self.assertEqual({name: got[name] for name in kept}, kept)
        wanted = {name: "F64" if old.dtype in FLOATS else old.dtype for name, old in converted.items()}
        self.assertEqual({name: got[name].dtype for name in converted}, wanted)

    def test_weights_and_scales_stay_and_the_rest_converts(self):
        for exporter, text in {**EXPORTS, "none": ""}.items():
            for prefix in ("", "model.layers.0."):
                with self.subTest(exporter, prefix=prefix):
                    kept, rest = tensors_of(text, prefix), tensors_of(ORDINARY, prefix)
                    self.assert_conversion(self.write("model", encode({**kept, **rest})), kept, rest)

    def test_names_without_a_module(self):
        for kept, rest in [
            ("a F8_E4M3[4,8] a_scale F32[]", "b F8_E4M3[4,8] c F32[1]"),
            ("weight F8_E4M3[8] scale F32[1]", "bias F32[8] gain F32[8]"),
            ("mask_norm F8_E4M3[8] mask_norm_scale F32[] v F8_E4M3[8] v_s F32[]", "w F8_E4M3[8]"),
            ("", "w F32[8] mask_scale F32[] attn.k_scale F32[8]"),
            ("fc.w F8_E4M3[4,8] scales.fc.w F32[4]", "v.w F8_E4M3[4,8]"),
            ("fc.weight F8_E4M3[4,8] __scale_inv__.fc.weight F32[4]", "v.weight F8_E4M3[4,8]"),
            ("a.q.weight F8_E4M3[4,8] a.k.weight F8_E4M3[4,8] a.qk_weight_scale F32[]", "a.q.bias F32[4]"),
            ("", "fc.weight BF16[4,8] fc.weight_scale F32[] mask U8[4,4]"),
            ("", "weight BF16[4,8] small F8_E4M3[4,8] scale F32[]"),
        ]:
            with self.subTest(kept):
                path = self.write("model", encode(tensors_of(f"{kept} {rest}")))
                self.assert_conversion(path, tensors_of(kept), tensors_of(rest))

    def test_a_scale_may_lie_in_another_shard_even_one_that_is_not_loaded(self):
        weight, scale = tensors_of("fc.weight F8_E4M3[4,8]"), tensors_of("fc.weight_scale_inv F32[1,1]")
        rest = tensors_of("norm.scale F16[8]")
        first = self.write("model/model-1-of-2.safetensors", encode({**weight, **rest}))
        second = self.write("model/model-2-of-2.safetensors", encode(scale))
        self.assert_conversion("model", {**weight, **scale}, rest)
        self.assert_conversion(first, weight, rest)
        self.assert_conversion(second, scale, {})
        index = self.write("model/first.json", json.dumps({"weight_map": {"fc.weight": first.name}}).encode())
        self.assert_conversion(index, weight, rest)

    def test_each_slice_gets_the_scales_of_its_codes(self):
        for dimension, whole, cut in [
            (
                0,
                "w.weight F8_E4M3[4,8] w.weight_scale F32[1] w.input_scale F32[] a.k_scale F32[1]",
                "2,8 1 - 1",
            ),
            (0, "w.weight F8_E4M3[4,8] w.scale F32[4,1] w.bias F32[1]", "2,8 2,1 0"),
            (1, "w.weight I8[4,8] w.weight_scale F32[4,1] w.weight_zp I8[4,1]", "4,4 4,1 4,1"),
            (0, "w.weight F8_E4M3[8,8] w.weight_scale_inv F32[2,2]", "4,8 1,2"),
            (0, "w.weight F8_E4M3[1,8] w.weight_scale F32[1,1]", "0,8 1,1"),
            (0, "w.weight U8[16,1] w.weight.absmax F32[2] w.weight.quant_map F32[16]", "8,1 1 16"),
            (0, "w.weight F32[4,8] w.scale F32[1]", "2,8 0"),
        ]:
            with self.subTest(whole):
                tensors = tensors_of(whole)
                path = self.write("model", encode(tensors))
                got, _ = self.round_trip(path, "--shard", "1/2", "--shard-dim", str(dimension))
                self.assertEqual(
                    " ".join(",".join(map(str, got[name].shape)) or "-" for name in tensors), cut
                )

    def test_a_cut_through_a_block_of_codes_is_refused(self):
        for rows, blocks in [(12, 3), (14, 4)]:
            text = f"w.weight F8_E4M3[{rows},8] w.weight_scale_inv F32[{blocks},2]"
            path = self.write("model", encode(tensors_of(text)))
            self.assert_fails(["load", path, "--shard", "0/2"], '"w.weight_scale_inv"', "would not match")
            self.round_trip(path, "--shard", "0/2", "--shard-dim", "1")

    def test_the_report_counts_what_keeps_its_type(self):
        path = self.write("model", encode(tensors_of(EXPORTS["compressed-tensors"] + " fc.bias F16[4]")))
        self.assertEqual(self.report("load", path, "--dtype", "f32")["kept_quantized"], 3)
        self.assertEqual(self.report("load", path)["kept_quantized"], 0)
        self.assertIn("their scales: 3 tensors", self.memquay("load", path, "--dtype", "f32").stdout)
