/* What the tests of tiers, policies, sources, the catalog and the cache folder share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SPILLING_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_SPILLING_SUPPORT_H

#include "suite/images/support.h"
#include "suite/topics.h"

#include <unistd.h>

#define OBJECT (8 * KIB)          /* the size of most objects here, and of object_image */
#define CHECKED_BLOCK (64 * KIB)  /* what one checksum covers */
#define CONTENTS_OFFSET (4 * KIB) /* in a file of the cache folder */
#define THREE_BLOCKS (2 * CHECKED_BLOCK + 1001)

/* For what happens in the background. It gives up after ten seconds, so check the condition afterwards. */
#define WAIT_UNTIL(condition)                                   \
    for (int polls = 0; polls < 50000 && !(condition); polls++) \
    usleep(200)

#define ASSERT_SOON(condition)  \
    do {                        \
        WAIT_UNTIL(condition);  \
        assert_true(condition); \
    } while (0)

/* These are parts of the topics, and return how many tests failed. */
int run_eviction_residents(void);
int run_eviction_contents(void);
int run_eviction_stalls(void);
int run_eviction_threads(void);
int run_producers(void);
int run_range_producers(void);
int run_segment_sources(void);
int run_adoption(void);
int run_cache_format(void);
int run_cache_damage(void);
int run_cache_leftovers(void);
int run_cache_owners(void);
int run_cache_privacy(void);
int run_remote_folder(void);
int run_unsure_disk(void);
int run_colliding_names(void);
int run_full_disk(void);
int run_read_only_folder(void);

/* ---- Tiers ---- */

typedef enum tier {
    TIER_PINNED,
    TIER_SYSTEM,
    TIER_DISK,
    TIERS
} tier;

/* What mqy_buffer_locate says of a range that is there alone. */
uint32_t flags_in(tier where);
mqy_stats stats_of(mqy_context *context);

/* These reopen the.context, with the test's cache folder. */
void use_limits(uint64_t device, uint64_t pinned, uint64_t system);
void spill_to(tier where); /* a device keeps only what is in use, and the rest goes straight there */

/* Under spill_to, it empties the queue's device of all that can leave. */
void evict_all(mqy_queue *queue);
/* A use of its first byte, which is finished. */
void touch(mqy_queue *queue, mqy_buffer *buffer);
bool is_on_device(mqy_buffer *buffer); /* its first byte */
void assert_only_in(mqy_buffer *buffer, tier where);

/* ---- Objects ---- */

/* A buffer, beside what it should hold. */
typedef struct specimen {
    mqy_buffer *buffer;
    uint8_t *bytes;
    uint64_t size;
} specimen;

/* These fill in struct_size. What they make goes with the.context. */
mqy_buffer *new_described(mqy_buffer_desc desc);
specimen new_specimen_of(mqy_buffer_desc desc); /* random bytes, written on the.queue, and finished */
specimen new_specimen(uint64_t size);
/* Writes other random bytes, and finishes. */
void change(mqy_queue *queue, const specimen *self, uint64_t offset, uint64_t size);
void assert_intact(mqy_queue *queue, const specimen *self);

/* What creating the buffer gives. */
mqy_result try_buffer(mqy_buffer_desc desc);
/* Skips the test on a device without images. */
mqy_image_desc object_image(void);
/* A copy from malloc. */
void *donation(const void *data, uint64_t size);

/* For an adapter's own tests, under spill_to: hands over native memory of OBJECT bytes, and evicts it. */
void assert_native_memory_is_adopted_and_evicted(void *memory);

/* ---- The cache folder ---- */

/* In a scenario: takes the cache folder of the test that started it. */
void inherit_cache_folder(void);
const char *cache_folder(void);
const char *in_cache(const char *entry);
/* The patterns are glob's, within the folder. */
size_t count_entries(const char *pattern);
const char *first_entry(const char *pattern);

/* Makes a persistent buffer, and releases it. */
void persist(const char *name, const void *data, uint64_t size);
mqy_buffer *find(const char *name);
mqy_result try_find(const char *name);
/* It is found, holds those bytes, and is released again. */
void assert_found(const char *name, const void *wanted, uint64_t size);

typedef struct file_bytes {
    uint8_t *bytes;
    uint64_t size;
} file_bytes;

file_bytes read_whole(const char *path);
/* In place, so that links to the file and open descriptors see it. */
void write_whole(const char *path, const void *bytes, uint64_t size);
void assert_file_holds(const char *path, const void *wanted, uint64_t size);

#endif
