/* Buffers. Each is a window on a root, which knows by range where its bytes are valid and which commands
 * are still using them. */
#ifndef MEMQUAY_MEMORY_BUFFER_H
#define MEMQUAY_MEMORY_BUFFER_H

#include "coherence/footprint.h"
#include "memory/space.h"
#include "transfer/move.h"
#include "transfer/store.h"

#include <memquay/access.h>
#include <memquay/buffer.h>
#include <memquay/catalog.h>

/* Beyond any machine, and small enough that sums of sizes and offsets cannot overflow. */
#define LARGEST_BUFFER (UINT64_C(1) << 56)

static inline mqy_result check_largest_size(const char *what, uint64_t size)
{
    if (size > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: %" PRIu64 " bytes is more than the limit of 2^56", what,
                    size);
    return MQY_OK;
}

static inline mqy_result check_name_length(const char *what, const char *name)
{
    if (strnlen(name, MQY_LONGEST_NAME + 1) > MQY_LONGEST_NAME)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: the name is longer than the limit of %u bytes", what,
                    MQY_LONGEST_NAME);
    return MQY_OK;
}

/* The root in one place. */
typedef struct replica {
    pool_block *block; /* in a tier, while it has memory there */
    store *store;      /* below the tiers, once it has one */
    tenancy tenancy;
    range_map writers; /* the command that makes the bytes; one that failed stays, and marks them lost */
} replica;

/* One queue's latest reader of each range, in any place. */
typedef struct reader_track {
    const mqy_queue *queue;
    range_map readers;
} reader_track;

/* A strided use that the validity map suited when it had had that many changes. */
typedef struct recent_rect {
    footprint bytes;
    place place;
    uint64_t changes;
} recent_rect;

struct mqy_buffer {
    object object;
    root_buffer *root;
    uint64_t offset, size;
    bool is_sub_buffer;
    range_map mappings; /* the newest at each address; the root's lock guards it */
};

struct root_buffer {
    object object; /* held by its buffers and views */
    mqy_buffer whole;
    memory_space *space;
    uint64_t serial;
    uint64_t key;
    const char *name;                    /* or NULL */
    char *label;                         /* for messages; NULL without a name */
    atomic_bool was_listed, is_findable; /* see catalog.h */
    bool kernel_read_only, skips_system_memory;
    mqy_image_info *image;  /* NULL for a buffer */
    uint32_t image_devices; /* a bit for each device that can hold the image */
    char *home_address;     /* NULL unless it has a home that the host can use */
    struct loan *loan;      /* NULL unless it is wrapped */

    _Atomic(pthread_t) planner; /* see root_mark_as_operand */

    latch lock; /* guards the rest */
    /* Where its memory is if it is wrapped or host-allocated: for life, unless that is adopted. Else
     * PLACE_ZERO. */
    place home;
    mqy_policy policy;
    bool was_discarded;
    struct source *produce; /* until it is started, or needed no more */
    struct {
        command *copy; /* NULL once an eviction has seen how it went */
        place from, to;
    } write_down;
    range_map validity;
    recent_rect recent_rects[2];      /* a read, and a write */
    range_map claims;                 /* open views and mappings */
    struct claim *overlapping_claims; /* those that found their range taken in that map */
    struct backlog *backlog;
    reader_track *tracks;
    size_t track_count;
    size_t uses_until_sweep;
    const mqy_queue
        *first_queue; /* only compared: while it is the only one, its order is all that is needed */
    bool has_several_queues;
    replica replicas[]; /* one a place */
};

/* What a command does with a root. */
typedef struct buffer_use {
    root_buffer *root;
    footprint bytes; /* not empty */
    place place;
    bool reads, writes;
    bool discards;          /* the caller will see bytes that nothing fetches */
    bool may_write;         /* a view that reads, and counts as a write at its end */
    mqy_location *location; /* optional; out: where the first byte lies in that place */
    bool *discarded;        /* optional; out: see mqy_view_discarded */
    /* For a write of one run that may stop early: by the time the command has run, how many bytes it
     * wrote. The command has RUN_ON_HOST, and this points into what it keeps. Else NULL. */
    const uint64_t *written;
} buffer_use;

mqy_result buffer_create(memory_space *space, const mqy_buffer_desc *desc, mqy_buffer **created);

void buffer_init(mqy_buffer *self, root_buffer *root, uint64_t offset, uint64_t size);
/* A buffer that is all of a live root. */
mqy_result root_handle(root_buffer *root, mqy_buffer **handle);

/* A root that is valid nowhere yet, locked. name and image may be NULL. A name that is taken is
 * MQY_ERROR_INVALID_ARGUMENT. */
mqy_result root_create(memory_space *space, uint64_t size, const char *name, const mqy_image_info *image,
                       root_buffer **created);
/* Follows that. It unlocks the root; if result is a failure, it frees it too. */
mqy_result root_open(root_buffer *root, mqy_result result, mqy_buffer **whole);
/* Its last step, once nothing can use it. */
void root_free(root_buffer *root);

/* These three need the root's lock. */
/* Makes room in the tier, and takes a block for the place from it. */
mqy_result root_allocate(root_buffer *root, place where, tier *from, bool may_leave);
/* Frees any block there, which holds nothing of the root's. */
void root_drop_block(root_buffer *root, place where);
mqy_result root_need_cache_file(root_buffer *root);

/* Checks that the queue can use the buffer, and that it holds the range. what starts the message. */
mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size);
mqy_result buffer_check_bounds(const char *what, const mqy_buffer *buffer, uint64_t offset, uint64_t size);

/* The root's first byte in a place. In PLACE_ZERO it is no memory. */
move_end root_end(const root_buffer *root, place where);

static inline place place_of(const mqy_queue *queue)
{
    return PLACE_FIRST_DEVICE + queue->device;
}

static inline place place_count(const root_buffer *root)
{
    return PLACE_FIRST_DEVICE + root->space->device_count;
}

/* For whatever may evict while it holds the lock, and so must know that waiting for it is no use. */
static inline void root_mark_as_operand(root_buffer *root, bool is_operand)
{
    atomic_store_explicit(&root->planner, is_operand ? pthread_self() : 0, memory_order_relaxed);
}

static inline bool root_is_operand_of_this_thread(const root_buffer *root)
{
    return pthread_equal(root->planner, pthread_self());
}

static inline tier *tier_of(const mqy_queue *queue)
{
    return &space_of(queue)->tiers[place_of(queue)];
}

/* Makes it the most recently used in that place. It needs the root's lock. */
static inline void root_touch(root_buffer *root, place where)
{
    atomic_uint_least64_t *stamp = &root->replicas[where].tenancy.last_used;
    atomic_uint_least64_t *clock = &root->space->clock;
    if (atomic_load_explicit(stamp, memory_order_relaxed) !=
        atomic_load_explicit(clock, memory_order_relaxed))
        atomic_store_explicit(stamp, atomic_fetch_add_explicit(clock, 1, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

/* Whether any view or mapping is open. It needs the root's lock. */
static inline bool root_has_claims(const root_buffer *root)
{
    return root->claims.count > 0 || root->overlapping_claims;
}

static inline const char *root_label(const root_buffer *root)
{
    return root->label ? root->label : root->image ? "the image" : "the buffer";
}

/* A use of a range on the queue's device, which neither reads nor writes yet. */
static inline buffer_use use_of(const mqy_queue *queue, const mqy_buffer *buffer, uint64_t offset,
                                uint64_t size)
{
    uint64_t begin = buffer->offset + offset;
    return (buffer_use){buffer->root, footprint_linear(begin, begin + size), .place = place_of(queue)};
}

static inline bool use_overwrites_all(const buffer_use *use)
{
    return use->writes && !use->reads && !use->written &&
           footprint_is_all(&use->bytes, use->root->whole.size);
}

#endif
