/* Learning whether the disk has taken what was written to a file of the cache folder. */
#ifndef MEMQUAY_CACHE_FLUSHING_H
#define MEMQUAY_CACHE_FLUSHING_H

#include "cache/cache_file.h"

/* Whether memory may be freed because the file has the same bytes, known damage apart. It never waits. */
bool flushing_is_done(const cache_file *file);
/* Makes that so for what has been written. Damage that it finds is recorded, and is no failure. */
mqy_result flushing_run(cache_file *file);
/* For a file whose every byte is written: adds the description, and makes it all
 * survive a power cut. MQY_ERROR_FORMAT if any of it is damaged. */
mqy_result flushing_complete(cache_file *file, const description *stored);

#endif
