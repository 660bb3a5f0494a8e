/* An open checkpoint. Nothing in it changes once it is open. */
#ifndef MEMQUAY_CHECKPOINT_MODEL_H
#define MEMQUAY_CHECKPOINT_MODEL_H

#include "base/support.h"
#include "checkpoint/format.h"

#include <memquay/checkpoint.h>

#include <jansson.h>
#include <stdatomic.h>

typedef struct tensor_type {
    const char *name;
    uint32_t bits;
    mqy_dtype dtype;
} tensor_type;

/* Only plain tensors are converted. */
typedef enum tensor_role {
    ROLE_PLAIN,
    ROLE_CODES, /* of a quantized weight */
    ROLE_SCALE, /* it gives codes their values */
    ROLE_TABLE  /* likewise, but all of it applies to each code */
} tensor_role;

typedef struct tensor {
    char *name;
    const tensor_type *type;
    uint64_t *shape;
    size_t rank;
    size_t shard;
    uint64_t offset, size; /* in its file */
    tensor_role role;
    const struct tensor *codes; /* those that it scales, where they are known */
} tensor;

typedef struct shard {
    char *path;
    mqy_file *file; /* NULL without a context */
} shard;

struct mqy_checkpoint {
    atomic_size_t references;
    mqy_context *context;
    shard *shards;
    size_t shard_count, shard_capacity;
    tensor *tensors;
    size_t tensor_count, tensor_capacity;
    size_t tensors_read; /* with those that an index takes from another file */
    uint64_t size;
    size_t highest_rank;
    bool is_partial;        /* its files' numbering shows that there are more */
    json_t *numbers;        /* of the tensors, by name */
    json_t *normal_numbers; /* by the name in NFC, where that differs */
    json_t *metadata;
    const char **metadata_keys;
};

/* Adds a safetensors file. With an index's weight_map and the file's name in it, tensors that the
 * index takes from another file are left out. */
mqy_result shard_add(mqy_checkpoint *checkpoint, const char *path, const json_t *weight_map,
                     const char *listed_name);

/* A JSON integer, or NULL. If no tensor has that very name, it takes one in another Unicode normal form. */
const json_t *tensor_number(const mqy_checkpoint *checkpoint, const char *name);

/* Adds an entry of the file at path. If its key has another value already, it gets the key "KEY@FILE". */
mqy_result metadata_add(mqy_checkpoint *checkpoint, const char *path, const char *key, json_t *value);

/* These two follow the last file. */
mqy_result metadata_list_keys(mqy_checkpoint *checkpoint);
mqy_result quantized_mark(mqy_checkpoint *checkpoint);

/* Names come from files, and callers print messages. */
void escape_last_error(void);
#define FAIL_ESCAPED(result, ...) (mqy_set_last_error(__VA_ARGS__), escape_last_error(), (result))

/* NULL for a name that the format lacks. */
const tensor_type *tensor_type_named(const char *name);
const tensor_type *tensor_type_of(mqy_dtype floating);

/* Reads one entry of a header into parsed, whose offset then counts from the start of the data. The
 * caller frees its name and shape, whatever the result. */
mqy_result tensor_parse(const char *name, const json_t *entry, tensor *parsed);

#endif
