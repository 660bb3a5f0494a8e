/* Who may use a file that replaces another. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_PERMISSIONS_H
#define MEMQUAY_TOOLS_MEMQUAY_PERMISSIONS_H

#include "base/support.h"

/* Fails if the file system shows the new file to more people than the file at path, whatever it was asked. */
mqy_result permissions_check(const char *path, int descriptor);

/* Gives a private file the owner, group, mode, ACL and other attributes of the file at path, if there is one.
 * What cannot be kept makes its access narrower, and at no moment wider. */
mqy_result permissions_inherit(const char *path, int descriptor);

#endif
