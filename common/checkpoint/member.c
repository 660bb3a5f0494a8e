#include "checkpoint/member.h"

#include "base/text.h"

bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

bool says_scale(const char *text)
{
    return HAS_ANY(text, "scal", "zero", "_zp", "amax", "absmax", "scb", "biases", "codebook");
}

bool is_wide_float(const tensor *given)
{
    return given->type->dtype != MQY_DTYPE_BYTES && given->type->bits > 8;
}

/* Codes are narrow, or packed into integers. The usual types of masks and indices need a weight's name. */
bool has_type_of_codes(const tensor *given)
{
    bool is_usual = given->type->bits <= 32 && strcmp(given->type->name, "BOOL") != 0;
    return !is_wide_float(given) && (is_usual || text_ends_with(given->name, "weight"));
}

uint64_t elements_of(const tensor *given)
{
    return 8 * given->size / given->type->bits;
}

/* "fc.weight._data" and "fc.input_quantizer._amax" are in the module "fc". */
static bool is_part_of_leaf(const char *component, size_t size)
{
    static const char *const endings[] = {"weight", "_data",       "quantizer",
                                          "quant",  "quant_state", "centroids"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);
        if (size >= length && memcmp(component + size - length, endings[i], length) == 0)
            return true;
    }
    return false;
}

static const char *component_before(const char *name, const char *end)
{
    while (end > name && !strchr(SEPARATORS, end[-1]))
        end--;
    return end;
}

static const char *leaf_of(const char *name)
{
    const char *leaf = component_before(name, name + strlen(name));
    while (leaf > name) {
        const char *before = component_before(name, leaf - 1);
        if (!is_part_of_leaf(before, (size_t)(leaf - 1 - before)))
            break;
        leaf = before;
    }
    return leaf;
}

member member_of(tensor *given)
{
    const char *leaf = leaf_of(given->name);
    member made = {.tensor = given, .module_size = (size_t)(leaf - given->name), .leaf = leaf};
    bool is_learnt = HAS_ANY(leaf, "norm", "logit", "layer_scale", "layerscale", "scale_shift");
    made.is_scale = !is_learnt && says_scale(leaf);
    bool is_bias = !made.is_scale && HAS_ANY(leaf, "bias") && !HAS_ANY(leaf, "weight");
    bool is_buffer =
        !made.is_scale && (HAS_ANY(leaf, "_ids", "mask", "causal", "tril", "position") ||
                           strcmp(leaf, "ids") == 0 || (given->rank < 2 && HAS_ANY(leaf, "index", "idx")));
    made.is_plain =
        is_learnt || is_bias || is_buffer || (is_wide_float(given) && strcmp(leaf, "weight") == 0);
    bool may_be_codes = has_type_of_codes(given) && !made.is_scale && !made.is_plain;
    made.is_weight = may_be_codes && HAS_ANY(leaf, "weight", "kernel", "trellis", "qidxs");
    made.is_codes = made.is_weight || (may_be_codes && given->rank > 0);
    return made;
}

/* A model's attention cache may be quantized though its weights are not. */
bool is_scale_of_cache(const tensor *given)
{
    const char *leaf = elements_of(given) == 1 ? leaf_of(given->name) : "";
    static const char *const names[] = {"q_scale", "k_scale", "v_scale", "kv_scale", "prob_scale"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_named |= strcmp(leaf, names[i]) == 0;
    return is_named;
}
