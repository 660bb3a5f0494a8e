/* Replacing a file by a whole new one, or not at all. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_REPLACE_H
#define MEMQUAY_TOOLS_MEMQUAY_REPLACE_H

#include "base/support.h"

/* Creates a private file beside what path leads to, which need not exist. The caller frees the two names,
 * whatever the result: that of the destination, with its symbolic links followed, and the new file's. */
mqy_result replace_begin(const char *path, char **destination, char **temporary, int *descriptor);

/* Gives the new file the old one's permissions and then its name, both so that they survive a power cut.
 * Once the file has that name, *temporary is freed, and NULL. */
mqy_result replace_commit(const char *destination, char **temporary, int descriptor);

#endif
