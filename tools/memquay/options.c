/* The values of options. */
#include "options.h"

#include "base/home_path.h"
#include "base/setting_values.h"

#include <stdio.h>

static mqy_result take_shard(options *given, const char *value)
{
    const char *slash = strchr(value, '/');
    char index[24];
    bool is_pair = slash && slash - value < (ptrdiff_t)sizeof index;
    if (is_pair)
        snprintf(index, sizeof index, "%.*s", (int)(slash - value), value);
    if (!is_pair || !parse_integer(index, &given->shard_index) ||
        !parse_integer(slash + 1, &given->shard_count) || given->shard_count == 0 ||
        given->shard_count > INT64_MAX)
        return WRONG_USAGE("--shard takes I/N, such as 0/4 for the first of four slices, not \"%s\"", value);
    if (given->shard_index >= given->shard_count)
        return WRONG_USAGE("--shard counts from 0, so I is at most %" PRIu64 " in \"%s\"",
                           given->shard_count - 1, value);
    return MQY_OK;
}

static mqy_result take_type(options *given, const char *value)
{
    static const struct {
        const char *names;
        mqy_dtype type;
    } types[] = {
        {"f16, fp16, float16, half", MQY_DTYPE_F16},
        {"bf16, bfloat16", MQY_DTYPE_BF16},
        {"f32, fp32, float32, float, single", MQY_DTYPE_F32},
        {"f64, fp64, float64, double", MQY_DTYPE_F64},
        {"auto", MQY_DTYPE_BYTES},
    };
    const char *name = strncasecmp(value, "torch.", strlen("torch.")) == 0 ? value + strlen("torch.") : value;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        uint64_t position;
        if (parse_choice(name, types[i].names, &position)) {
            given->type = types[i].type;
            return MQY_OK;
        }
    }
    return WRONG_USAGE("--dtype takes f16, bf16, f32 or f64, or PyTorch's name for one, not \"%s\"", value);
}

static mqy_result take_path(const char *option, const char *value, char room[PATH_MAX], const char **path)
{
    *path = room;
    return value[0] ? home_path_expand(value, room) : WRONG_USAGE("%s takes a path", option);
}

mqy_result options_take_value(options *given, int letter, const char *value)
{
    uint64_t position;
    size_t matches;
    switch (letter) {
    case 'd':
        given->device = value;
        return mqy_device_list(value, NULL, 0, &matches);
    case 't':
        return take_type(given, value);
    case 'p':
        return take_shard(given, value);
    case 'D':
        given->has_shard_dimension = true;
        if (!parse_integer(value, &given->shard_dimension) || given->shard_dimension > INT64_MAX)
            return WRONG_USAGE("--shard-dim takes a dimension's number, from 0 up, not \"%s\"", value);
        return MQY_OK;
    case 'g':
        if (!parse_choice(value, BENCH_GROUPS, &position))
            return WRONG_USAGE("--only takes one of " BENCH_GROUPS ", not \"%s\"", value);
        given->groups |= 1U << position;
        return MQY_OK;
    case 's':
        if (!parse_size(value, &given->size) || given->size < MIB || given->size > 64 * GIB)
            return WRONG_USAGE("--size takes a size from 1M to 64G, not \"%s\"", value);
        return MQY_OK;
    case 'r':
        if (!parse_integer(value, &given->runs) || given->runs < 1 || given->runs > MOST_RUNS)
            return WRONG_USAGE("--runs takes a number from 1 to %d, not \"%s\"", MOST_RUNS, value);
        return MQY_OK;
    case 'S':
        if (!parse_choice(value, BENCH_STREAMS, &given->stream))
            return WRONG_USAGE("--stream takes one of " BENCH_STREAMS ", not \"%s\"", value);
        return MQY_OK;
    case 'o':
        return take_path("--save", value, given->expanded_save, &given->save);
    default:
        return take_path("--folder", value, given->expanded_folder, &given->folder);
    }
}
