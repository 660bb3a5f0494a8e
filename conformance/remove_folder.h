#ifndef MEMQUAY_CONFORMANCE_REMOVE_FOLDER_H
#define MEMQUAY_CONFORMANCE_REMOVE_FOLDER_H

#include <ftw.h>
#include <stdio.h>

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

/* With all that is in it. */
static inline void remove_folder(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
