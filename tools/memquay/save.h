/* Writing a loaded checkpoint from the device to one file. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_SAVE_H
#define MEMQUAY_TOOLS_MEMQUAY_SAVE_H

#include "loaded.h"

/* The file at path, if any, is replaced only by a whole new one. */
mqy_result save_checkpoint(const loaded_checkpoint *loaded, const char *path);

#endif
