/* Fetching a persistent object from its file's pinned pages. */
#ifndef MEMQUAY_CACHE_DEVICE_READ_H
#define MEMQUAY_CACHE_DEVICE_READ_H

#include "pool/file_pages.h"
#include "transfer/move.h"

/* Whether it takes long runs of a published file to a device that can pin them. */
bool cache_suits_device(const move *work);
/* Does such a move, or else clears has_arrived, and leaves it to be staged. Pinned pages are checked against
 * their checksums before their first use, and again whenever the file's inode has changed. */
mqy_result cache_load(const move *work, file_pages *pages, mqy_engine engine, bool *has_arrived);

#endif
