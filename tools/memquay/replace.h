/* Giving a name to a whole new file. No other name changes: a link is replaced, and not what it leads to. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_REPLACE_H
#define MEMQUAY_TOOLS_MEMQUAY_REPLACE_H

#include "base/support.h"

/* Creates a file beside path, which need not exist. The caller frees its name. */
mqy_result replace_begin(const char *path, char **temporary, int *descriptor);

/* Gives the new file the old one's permissions and then its name, both so that they survive a power cut. It
 * closes the descriptor. The caller removes the name *temporary, unless that has become NULL. */
mqy_result replace_commit(const char *path, char **temporary, int descriptor);

#endif
