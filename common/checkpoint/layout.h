/* Which files make up a checkpoint. Each function that takes one adds those of a path to it. */
#ifndef MEMQUAY_CHECKPOINT_LAYOUT_H
#define MEMQUAY_CHECKPOINT_LAYOUT_H

#include "checkpoint/listing.h"
#include "checkpoint/model.h"

/* A .safetensors file, an index file, a pattern, a model folder or a model's folder in a Hugging Face cache.
 */
mqy_result layout_add(mqy_checkpoint *checkpoint, const char *given);
mqy_result layout_add_index(mqy_checkpoint *checkpoint, const char *path);
/* Fails, and says what the folder has in place of weights. */
mqy_result layout_explain_lack(const listing *files);

/* The one model that the folder is meant to hold. */
mqy_result choice_add_model(mqy_checkpoint *checkpoint, const listing *names);
/* The folder's .safetensors files that match a shell pattern. */
mqy_result choice_add_matches(mqy_checkpoint *checkpoint, const listing *names, const char *pattern);

/* For a model's folder in a Hugging Face cache: the folder of the revision to load. */
mqy_result hub_cache_find_snapshot(const char *folder, char snapshot[PATH_MAX]);
/* Adds to the last error, if the cache shows that a download has not ended. */
void hub_cache_note_downloads(const char *folder);

#endif
