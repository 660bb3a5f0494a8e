#include "transfer/dtype.h"

#include "base/support.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [MQY_DTYPE_BYTES] = {"BYTES", 1},     [MQY_DTYPE_F16] = {"F16", 2}, [MQY_DTYPE_BF16] = {"BF16", 2},
    [MQY_DTYPE_F32] = {"F32", 4},         [MQY_DTYPE_F64] = {"F64", 8}, [MQY_DTYPE_F8_E4M3] = {"F8_E4M3", 1},
    [MQY_DTYPE_F8_E5M2] = {"F8_E5M2", 1},
};

size_t mqy_dtype_size(mqy_dtype type)
{
    return (size_t)type < COUNT_OF(types) ? types[type].size : 0;
}

const char *dtype_name(mqy_dtype type)
{
    return types[type].name;
}

mqy_result dtype_check_pair(mqy_dtype from, mqy_dtype to)
{
    if (mqy_dtype_size(from) == 0 || mqy_dtype_size(to) == 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%d is not an mqy_dtype",
                    (int)(mqy_dtype_size(from) ? to : from));
    if (from == to)
        return MQY_OK;
    if (from == MQY_DTYPE_BYTES || to == MQY_DTYPE_BYTES)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "cannot convert %s to %s: give both types, or neither",
                    dtype_name(from), dtype_name(to));
    if (types[to].size == 1)
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "cannot convert %s to %s: the target must be F16, BF16, F32 or F64", dtype_name(from),
                    dtype_name(to));
    return MQY_OK;
}

uint64_t dtype_converted_size(uint64_t size, mqy_dtype from, mqy_dtype to)
{
    return size / types[from].size * types[to].size;
}
