/* Finds the tensors that a conversion would spoil: the codes of quantized weights, and the scales, zero
 * points and tables that give the codes their values. Exporters agree on no names for these, but each puts
 * them beside the codes: under the codes' name with a suffix, or in the same module. */
#include "checkpoint/member.h"

#include <stdlib.h>

enum {
    LONGEST_NAME = 1024 /* for which prefixes are tried */
};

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
        members[i] = member_of(&checkpoint->tensors[i]);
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
