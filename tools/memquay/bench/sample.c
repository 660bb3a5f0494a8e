#include "sample.h"

#include <stdlib.h>

#define BYTES_AT_ONCE (4 * MIB)

/* A matrix, or a vector where rows is 0. */
static mqy_result declare(writer *out, const char *name, uint64_t rows, uint64_t columns)
{
    uint64_t shape[] = {rows, columns};
    size_t rank = rows > 0 ? 2 : 1;
    return writer_declare_tensor(out, name, "BF16", shape + 2 - rank, rank, 2 * max_u64(rows, 1) * columns);
}

static mqy_result declare_layer(writer *out, unsigned layer, uint64_t width)
{
    const struct {
        const char *name;
        uint64_t rows, columns;
    } parts[] = {
        {"input_layernorm", 0, width},          {"self_attn.q_proj", width, width},
        {"self_attn.k_proj", width / 4, width}, {"self_attn.v_proj", width / 4, width},
        {"self_attn.o_proj", width, width},     {"post_attention_layernorm", 0, width},
        {"mlp.gate_proj", 4 * width, width},    {"mlp.up_proj", 4 * width, width},
        {"mlp.down_proj", width, 4 * width},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char name[96];
        snprintf(name, sizeof name, "model.layers.%u.%s.weight", layer, parts[i].name);
        TRY(declare(out, name, parts[i].rows, parts[i].columns));
    }
    return MQY_OK;
}

/* SplitMix64. */
uint64_t sample_random_word(uint64_t index)
{
    uint64_t word = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
    return word ^ (word >> 31);
}

static mqy_result write_data(writer *out, uint64_t *words)
{
    for (uint64_t done = 0; done < out->data_size; done += BYTES_AT_ONCE) {
        for (uint64_t i = 0; i < BYTES_AT_ONCE / 8; i++)
            words[i] = sample_random_word(done / 8 + i);
        TRY(writer_write(out, words, min_u64(BYTES_AT_ONCE, out->data_size - done)));
    }
    return writer_sync(out); /* or its write-back would run during the measurements */
}

mqy_result sample_write(writer *out, uint64_t least_size)
{
    /* From 4 GiB up a layer is 2,048 wide, and smaller files keep about as many tensors. */
    uint64_t width = 2048;
    while (width * width * 1024 > least_size)
        width /= 2;
    TRY(declare(out, "model.embed_tokens.weight", 16 * width, width));
    for (unsigned layer = 0; out->data_size < least_size; layer++)
        TRY(declare_layer(out, layer, width));
    TRY(writer_write_header(out));
    uint64_t *words = malloc(BYTES_AT_ONCE);
    mqy_result result = words ? write_data(out, words) : FAIL_NO_MEMORY("the test file");
    free(words);
    return result;
}
