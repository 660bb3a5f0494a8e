/* What the names of files say about the sets that they form. */
#ifndef MEMQUAY_CHECKPOINT_NUMBERING_H
#define MEMQUAY_CHECKPOINT_NUMBERING_H

#include "base/support.h"

#include <limits.h>

typedef struct numbered_name {
    const char *name;
    char pattern[NAME_MAX + 1]; /* the name in NFC, with * for its number; the same for all of a set */
    bool has_number;
    uint64_t number;
    uint64_t total; /* the 3 of "model-00002-of-00003"; else 0 */
    int digits;
} numbered_name;

/* It points to the name. */
numbered_name numbering_parse(const char *name);

/* Puts each set together, and in order. */
void numbering_sort(numbered_name *names, size_t count);
/* How many of the sorted names are in the first one's set. Names without a total form a set only if they
 * count up from 0 or 1; otherwise each stands alone. */
size_t numbering_set_size(const numbered_name *names, size_t count);

/* Checks the sorted names that have a total, for a folder or an index. MQY_ERROR_NOT_FOUND for a shard too
 * few, and MQY_ERROR_FORMAT for one too many. */
mqy_result numbering_check(const char *owner, const numbered_name *names, size_t count);

/* What the files of one model share: "model.fp16" for "model.fp16-*-of-00002.safetensors" and for
 * "model.safetensors.index.fp16.json". */
void numbering_stem(const char *pattern, char stem[NAME_MAX + 1]);
/* The length of a stem without the mark of a variant or a copy, such as ".fp16" or " (1)". */
size_t numbering_base_size(const char *stem);

#endif
