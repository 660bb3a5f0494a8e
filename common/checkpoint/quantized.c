/* Finds the tensors that a conversion would spoil: the codes of quantized weights, and the scales, zero
 * points and tables that give the codes their values. Exporters agree on no names for these, but each puts
 * them beside the codes: under the codes' name with a suffix, or in the same module. */
#include "base/text.h"
#include "checkpoint/model.h"

#include <stdlib.h>

#define SEPARATORS "./:"
#define HAS_ANY(text, ...) has_any(text, (const char *const[]){__VA_ARGS__, NULL})

enum {
    LONGEST_NAME = 1024 /* for which prefixes are tried */
};

/* A tensor, with what its name and type say of it. The name is that of a module, and then a leaf. */
typedef struct member {
    tensor *tensor;
    size_t module_size;
    const char *leaf;
    bool is_scale;  /* named as a scale, a zero point or the like */
    bool is_plain;  /* named as what a layer has whether it is quantized or not */
    bool is_codes;  /* it may hold quantized values */
    bool is_weight; /* and is named as a layer's weight */
    bool is_joined; /* its name says which codes it belongs to */
} member;

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

static bool says_scale(const char *text)
{
    return HAS_ANY(text, "scal", "zero", "amax", "absmax", "scb", "biases", "codebook");
}

static bool is_wide_float(const tensor *given)
{
    return given->type->dtype != MQY_DTYPE_BYTES && given->type->bits > 8;
}

/* Codes are narrow, or packed into integers. The usual types of masks and indices need a weight's name. */
static bool has_type_of_codes(const tensor *given)
{
    bool is_usual = given->type->bits <= 32 && strcmp(given->type->name, "BOOL") != 0;
    return !is_wide_float(given) && (is_usual || text_ends_with(given->name, "weight"));
}

static uint64_t elements_of(const tensor *given)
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

static member classify(tensor *given)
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

/* The first reason to keep a tensor decides its role. */
static void mark_scale(const member *given, const member *codes)
{
    if (given->tensor->role != ROLE_PLAIN)
        return;
    bool is_table =
        HAS_ANY(given->leaf, "quant_map", "quant_state", "comfy_quant", "codebook", "centroids", "shape");
    given->tensor->role = is_table ? ROLE_TABLE : ROLE_SCALE;
    given->tensor->codes = codes ? codes->tensor : NULL;
}

static bool is_summary(const tensor *small, const tensor *large)
{
    uint64_t count = elements_of(small);
    bool has_one_a_line = large->rank == 2 && (count == large->shape[0] || count == large->shape[1]);
    return count < elements_of(large) && (count == 1 || small->rank == large->rank || has_one_a_line);
}

/* Under a name that says nothing, a scale has another type than the matrix. Unless that is called a weight,
 * the scale must also look like its summary. */
static bool may_scale(const member *other, const member *codes)
{
    const tensor *small = other->tensor;
    const tensor *large = codes->tensor;
    if (other->is_scale)
        return true;
    if (other->is_plain || small->type == large->type)
        return false;
    if (codes->is_weight)
        return is_wide_float(small) || has_type_of_codes(small);
    return is_wide_float(small) && is_summary(small, large);
}

/* Joins the other to the codes that have that name, if any do. The members are in the order of the tensors.
 */
static void join(const mqy_checkpoint *checkpoint, member *members, member *other, const char *name,
                 bool is_called_its_scale)
{
    const json_t *number = other->is_joined ? NULL : json_object_get(checkpoint->numbers, name);
    const member *codes = number ? &members[json_integer_value(number)] : NULL;
    if (!codes || !(is_called_its_scale ? has_type_of_codes(codes->tensor)
                                        : codes->is_codes && may_scale(other, codes)))
        return;
    other->is_joined = true;
    mark_scale(other, codes);
    if (codes->is_scale) /* a scale may have a scale of its own */
        mark_scale(codes, NULL);
    else
        codes->tensor->role = ROLE_CODES;
}

/* "w_scale", "w.absmax" and "scales.w" belong to "w", and "fc_scale" to "fc.weight". */
static void join_by_name(const mqy_checkpoint *checkpoint, member *members, member *other)
{
    const char *name = other->tensor->name;
    bool may_name_module = other->is_scale && !HAS_ANY(name, "norm");
    bool may_name_scale = says_scale(name);
    char prefix[LONGEST_NAME + sizeof ".weight"];
    if (snprintf(prefix, LONGEST_NAME, "%s", name) >= LONGEST_NAME)
        return;
    for (size_t end = strlen(prefix); end-- > 0 && !other->is_joined;) {
        if (!strchr(SEPARATORS "_-", name[end]))
            continue;
        prefix[end] = '\0';
        if (json_object_get(checkpoint->numbers, prefix))
            join(checkpoint, members, other, prefix, says_scale(name + end));
        if (may_name_scale && says_scale(prefix))
            join(checkpoint, members, other, name + end + 1, true);
        stpcpy(prefix + end, ".weight");
        if (may_name_module && end + 1 != other->module_size)
            join(checkpoint, members, other, prefix, true);
    }
}

static int by_module(const void *a, const void *b)
{
    const member *first = a;
    const member *second = b;
    int order = compare_u64(first->module_size, second->module_size);
    return order != 0 ? order : memcmp(first->tensor->name, second->tensor->name, first->module_size);
}

/* The module's weight if it may be quantized, else NULL. */
static const member *codes_of_module(const member *members, size_t count)
{
    const member *largest = NULL;
    bool has_wide_weight = false;
    for (const member *next = members; next < members + count; next++) {
        has_wide_weight |= next->is_plain && strcmp(next->leaf, "weight") == 0;
        if (next->is_codes &&
            (!largest || next->is_weight > largest->is_weight ||
             (next->is_weight == largest->is_weight && next->tensor->size > largest->tensor->size)))
            largest = next;
    }
    return largest && (largest->is_weight || !has_wide_weight) ? largest : NULL;
}

static void join_by_module(const member *members, size_t count)
{
    const member *codes = codes_of_module(members, count);
    /* Unrelated tensors meet outside all modules, and a vector's neighbours are a norm's statistics. */
    bool is_outermost = members->module_size == 0;
    bool needs_name = is_outermost || (codes && codes->tensor->rank < 2);
    bool has_scales = false;
    bool is_packed_in_floats = false; /* as bitsandbytes and HQQ can do */
    for (const member *next = members; next < members + count; next++) {
        has_scales |= codes && !next->is_joined && (needs_name ? next->is_scale : may_scale(next, codes));
        is_packed_in_floats |= HAS_ANY(next->leaf, "quant_state", "view_as_float");
    }
    for (const member *next = members; next < members + count; next++) {
        bool belongs = !next->is_plain && (!is_outermost || next->is_scale || next->is_codes);
        bool is_packed =
            is_packed_in_floats && (strcmp(next->leaf, "weight") == 0 || strcmp(next->leaf, "W_q") == 0);
        if (is_packed || (has_scales && next == codes && !is_packed_in_floats))
            next->tensor->role = ROLE_CODES;
        else if ((has_scales && belongs) || (is_packed_in_floats && !next->is_plain))
            mark_scale(next, next->is_scale && !is_packed_in_floats ? codes : NULL);
    }
}

/* Those of activations have no codes in the file. A vector that is just called "scale" is a norm's weight. */
static bool is_scale_apart(const member *given)
{
    return given->is_scale && (strcmp(given->leaf, "scale") != 0 || given->tensor->rank > 1);
}

/* A model's attention cache may be quantized though its weights are not. */
static bool is_scale_of_cache(const tensor *given)
{
    const char *leaf = elements_of(given) == 1 ? leaf_of(given->name) : "";
    static const char *const names[] = {"q_scale", "k_scale", "v_scale", "kv_scale", "prob_scale"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_named |= strcmp(leaf, names[i]) == 0;
    return is_named;
}

/* A weight's scale that has found no codes may belong to any. */
static bool has_stray_scale(const member *members, size_t count)
{
    bool has_scale = false;
    bool has_codes = false;
    for (const member *next = members; next < members + count; next++) {
        bool is_stray = next->tensor->role == ROLE_PLAIN;
        has_scale |= is_stray && next->is_scale && HAS_ANY(next->leaf, "weight");
        has_codes |= is_stray && next->is_weight;
    }
    return has_scale && has_codes;
}

static void mark_members(const mqy_checkpoint *checkpoint, member *members)
{
    size_t count = checkpoint->tensor_count;
    for (size_t i = 0; i < count; i++)
        members[i] = classify(&checkpoint->tensors[i]);
    for (size_t i = 0; i < count; i++)
        join_by_name(checkpoint, members, &members[i]);
    qsort(members, count, sizeof *members, by_module);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_module(&members[first], &members[end]) == 0)
            end++;
        join_by_module(members + first, end - first);
    }

    bool has_scales_elsewhere = checkpoint->is_partial || has_stray_scale(members, count);
    bool is_quantized = has_scales_elsewhere;
    for (size_t i = 0; i < count; i++)
        is_quantized |= members[i].tensor->role != ROLE_PLAIN;
    for (const member *next = members; is_quantized && next < members + count; next++) {
        if (is_scale_apart(next))
            mark_scale(next, NULL);
        else if (has_scales_elsewhere && next->is_codes && next->tensor->role == ROLE_PLAIN)
            next->tensor->role = ROLE_CODES;
    }
}

mqy_result quantized_mark(mqy_checkpoint *checkpoint)
{
    bool may_have_codes = checkpoint->is_partial;
    for (size_t i = 0; i < checkpoint->tensor_count; i++)
        may_have_codes |= has_type_of_codes(&checkpoint->tensors[i]);
    if (may_have_codes) {
        member *members = calloc(checkpoint->tensor_count + 1, sizeof *members);
        if (!members)
            return FAIL_NO_MEMORY("the list of tensors");
        mark_members(checkpoint, members);
        free(members);
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        if (is_scale_of_cache(&checkpoint->tensors[i]))
            checkpoint->tensors[i].role = ROLE_SCALE;
    }
    return MQY_OK;
}
