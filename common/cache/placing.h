/* Giving a finished file an object's name, as safely as the file system allows. */
#ifndef MEMQUAY_CACHE_PLACING_H
#define MEMQUAY_CACHE_PLACING_H

#include "cache/cache_file.h"

/* It replaces whatever has the key, which stays if this fails. */
mqy_result placing_put(cache_file *file, uint64_t key);

#endif
