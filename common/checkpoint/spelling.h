/* Names that differ only in their Unicode normal form, as they do after a trip through macOS. */
#ifndef MEMQUAY_CHECKPOINT_SPELLING_H
#define MEMQUAY_CHECKPOINT_SPELLING_H

#include "base/support.h"

#include <limits.h>

typedef struct spelling_room {
    int32_t characters[4 * NAME_MAX];
} spelling_room;

/* The name in NFC, in the room. The name itself if it is ASCII, not UTF-8, or too long for the room. */
const char *spelling_normal(const char *name, spelling_room *room);

/* Gives each component of the path that does not exist the spelling of an equivalent one that does. */
mqy_result spelling_find_path(char path[PATH_MAX]);

#endif
