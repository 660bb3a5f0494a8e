/* Which files make up a checkpoint. Each function that takes one adds those of a path to it. */
#ifndef MEMQUAY_CHECKPOINT_LAYOUT_H
#define MEMQUAY_CHECKPOINT_LAYOUT_H

#include "checkpoint/listing.h"
#include "checkpoint/model.h"

/* A .safetensors file, an index file, a model folder or a model's folder in a Hugging Face cache. */
mqy_result layout_add(mqy_checkpoint *checkpoint, const char *path);

mqy_result index_add(mqy_checkpoint *checkpoint, const char *path);

/* For a model's folder in a Hugging Face cache: the folder of the revision to load. */
mqy_result hub_cache_find_snapshot(const char *folder, char snapshot[PATH_MAX]);
/* Adds to the last error, if the cache shows that a download has not ended. */
void hub_cache_note_downloads(const char *folder);

#endif
