/* A root whose spill file is damaged. Bytes that are still good in memory stop counting as valid on disk, so
 * that they are written again, and not dropped. All of it needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TIERS_DAMAGE_H
#define MEMQUAY_MEMORY_TIERS_DAMAGE_H

#include "memory/buffer.h"

/* For the bytes that the file knows to be gone, if any. */
mqy_result damage_distrust_known(root_buffer *root);
/* After a write or a save has met damage, of which there may be more. */
mqy_result damage_distrust_all(root_buffer *root);

#endif
