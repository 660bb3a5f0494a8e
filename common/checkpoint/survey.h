/* The checkpoints that a folder seems to hold, from its files' names and its indexes. No header is read. */
#ifndef MEMQUAY_CHECKPOINT_SURVEY_H
#define MEMQUAY_CHECKPOINT_SURVEY_H

#include "checkpoint/index.h"
#include "checkpoint/listing.h"
#include "checkpoint/numbering.h"

/* In the order in which they are preferred, among those of one name. */
typedef enum candidate_kind {
    SINGLE_FILE,
    WHOLE_INDEX,
    UNREADABLE_INDEX, /* it may list more than the shards' names show */
    WHOLE_SET,
    PARTIAL_INDEX,
    PARTIAL_SET,
    STALE_INDEX /* none of its files is there, or it lists only a part of a whole set */
} candidate_kind;

typedef struct candidate {
    candidate_kind kind;
    const char *name; /* of the file, or the pattern of the set */
    char stem[NAME_MAX + 1];
    size_t base_size;
    const numbered_name *files; /* NULL for an index */
    size_t file_count;
    index_file index;
    bool is_listed; /* an index speaks for its files */
} candidate;

typedef struct survey {
    const listing *names;
    numbered_name *files;
    size_t file_count;
    candidate *candidates;
    size_t count;
} survey;

/* Free it whatever the result. It points into the listing. */
mqy_result survey_take(const listing *names, survey *found);
void survey_free(survey *found);

/* Fails if the numbering of the files in an index shows that it leaves one out. */
mqy_result survey_check_index(const index_file *index);

#endif
