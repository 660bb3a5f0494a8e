/* One tensor's entry in a safetensors header. */
#include "checkpoint/model.h"

#include <stdlib.h>

static const tensor_type types[] = {
    {"F16", 16, MQY_DTYPE_F16},          {"BF16", 16, MQY_DTYPE_BF16},
    {"F32", 32, MQY_DTYPE_F32},          {"F64", 64, MQY_DTYPE_F64},
    {"F8_E4M3", 8, MQY_DTYPE_F8_E4M3},   {"F8_E5M2", 8, MQY_DTYPE_F8_E5M2},
    {"BOOL", 8, MQY_DTYPE_BYTES},        {"U8", 8, MQY_DTYPE_BYTES},
    {"U16", 16, MQY_DTYPE_BYTES},        {"U32", 32, MQY_DTYPE_BYTES},
    {"U64", 64, MQY_DTYPE_BYTES},        {"I8", 8, MQY_DTYPE_BYTES},
    {"I16", 16, MQY_DTYPE_BYTES},        {"I32", 32, MQY_DTYPE_BYTES},
    {"I64", 64, MQY_DTYPE_BYTES},        {"C64", 64, MQY_DTYPE_BYTES},
    {"F4", 4, MQY_DTYPE_BYTES},          {"F6_E2M3", 6, MQY_DTYPE_BYTES},
    {"F6_E3M2", 6, MQY_DTYPE_BYTES},     {"F8_E8M0", 8, MQY_DTYPE_BYTES},
    {"F8_E4M3FNUZ", 8, MQY_DTYPE_BYTES}, {"F8_E5M2FNUZ", 8, MQY_DTYPE_BYTES},
};

const tensor_type *tensor_type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    }
    return NULL;
}

const tensor_type *tensor_type_of(mqy_dtype floating)
{
    const tensor_type *type = types;
    while (type->dtype != floating)
        type++;
    return type;
}

static bool read_count(const json_t *value, uint64_t *count)
{
    *count = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static mqy_result parse_type(const json_t *value, tensor *parsed)
{
    const char *name = json_string_value(value);
    if (!name)
        return FAIL(MQY_ERROR_FORMAT, "has no \"dtype\" string");
    parsed->type = tensor_type_named(name);
    return parsed->type ? MQY_OK : FAIL(MQY_ERROR_FORMAT, "has the unknown dtype \"%.64s\"", name);
}

static mqy_result parse_shape(const json_t *value, tensor *parsed)
{
    if (!json_is_array(value))
        return FAIL(MQY_ERROR_FORMAT, "has no \"shape\" array");
    parsed->rank = json_array_size(value);
    if (parsed->rank > MOST_DIMENSIONS)
        return FAIL(MQY_ERROR_FORMAT, "has %zu dimensions, and the limit is %d", parsed->rank,
                    MOST_DIMENSIONS);
    parsed->shape = calloc(parsed->rank + 1, sizeof *parsed->shape);
    if (!parsed->shape)
        return FAIL_NO_MEMORY("its shape");
    for (size_t i = 0; i < parsed->rank; i++) {
        if (!read_count(json_array_get(value, i), &parsed->shape[i]))
            return FAIL(MQY_ERROR_FORMAT, "has a shape whose dimension %zu is not a whole number from 0 up",
                        i);
    }
    return MQY_OK;
}

static mqy_result parse_offsets(const json_t *value, tensor *parsed)
{
    uint64_t end;
    if (json_array_size(value) != 2 || !read_count(json_array_get(value, 0), &parsed->offset) ||
        !read_count(json_array_get(value, 1), &end) || end < parsed->offset)
        return FAIL(MQY_ERROR_FORMAT, "has no \"data_offsets\" of the form [begin, end]");
    parsed->size = end - parsed->offset;
    return MQY_OK;
}

static mqy_result check_size(const tensor *parsed)
{
    uint64_t bits = parsed->type->bits;
    for (size_t i = 0; i < parsed->rank; i++) {
        if (__builtin_mul_overflow(bits, parsed->shape[i], &bits))
            return FAIL(MQY_ERROR_FORMAT, "has a shape whose size overflows");
    }
    if (bits % 8 != 0)
        return FAIL(MQY_ERROR_FORMAT, "has %" PRIu64 " bits of %s, which are not whole bytes", bits,
                    parsed->type->name);
    if (bits / 8 != parsed->size)
        return FAIL(MQY_ERROR_FORMAT,
                    "needs %" PRIu64 " bytes for its shape and dtype, but its data_offsets span %" PRIu64,
                    bits / 8, parsed->size);
    return MQY_OK;
}

mqy_result tensor_parse(const char *name, const json_t *entry, tensor *parsed)
{
    parsed->name = strdup(name);
    if (!parsed->name)
        return FAIL_NO_MEMORY("its name");
    if (!json_is_object(entry))
        return FAIL(MQY_ERROR_FORMAT, "is not a JSON object");
    TRY(parse_type(json_object_get(entry, "dtype"), parsed));
    TRY(parse_shape(json_object_get(entry, "shape"), parsed));
    TRY(parse_offsets(json_object_get(entry, "data_offsets"), parsed));
    return check_size(parsed);
}
