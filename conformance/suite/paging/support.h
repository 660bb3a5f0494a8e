/* What the tests of paging share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_PAGING_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_PAGING_SUPPORT_H

#include "suite/spilling/limit_checks.h"

#define PAGE (2 * MIB) /* the smallest that Memquay chooses, and that every driver has */

/* Parts of the topic. */
int run_fixed_checkpoints(void);
int run_long_commands(void);
int run_paged_blocks(void);

bool has_paging(const mqy_device *device);
/* Reopens the.context with the.device alone and that limit, which may be 0. It ends the test without paging.
 */
void use_paging(uint64_t limit);

/* These are unwritten. */
specimen new_unwritten(mqy_buffer_desc desc);
specimen new_fixed(uint64_t size);

uint64_t held_on_device(void);
/* Evicts all of it, and finishes. */
void evict(mqy_queue *queue, mqy_buffer *buffer);

#endif
