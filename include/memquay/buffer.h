/* Buffers.
 *
 * A buffer belongs to a context, and any of its queues may use it. It takes memory on a device at its first
 * use there, contiguous and aligned to 256 bytes; a large one takes it by pages (see paging.h). Bytes never
 * written read as zero. A use fetches only the bytes that its device lacks; a write leaves its bytes valid on
 * that device alone. */
#ifndef MEMQUAY_BUFFER_H
#define MEMQUAY_BUFFER_H

#include <memquay/file.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Policies and eviction apply to root buffers, and to images. */
typedef enum mqy_policy {
    MQY_POLICY_NORMAL = 0, /* may spill; its file goes with it */
    MQY_POLICY_IMMUTABLE,  /* every write is MQY_ERROR_READ_ONLY, so it spills at most once */
    /* Immutable and named, in a context with a cache folder. It is written there in the background, whole or
     * not at all, and replaces any older object of that name. Its file outlives the process. */
    MQY_POLICY_PERSISTENT,
    MQY_POLICY_SCRATCH /* eviction discards all of its contents: see mqy_view_discarded */
} mqy_policy;

/* Acquiring it for writing is MQY_ERROR_READ_ONLY. Commands and mappings may still write it. */
#define MQY_BUFFER_KERNEL_READ_ONLY 1u
/* It gets pinned host memory at once, and keeps it. It is always mapped there, so a mapping moves only
 * the bytes that the host lacks. */
#define MQY_BUFFER_HOST_ALLOCATED 2u
/* From pinned memory it spills straight to the cache folder, if there is one. For images too. */
#define MQY_BUFFER_SKIP_SYSTEM_MEMORY 4u
/* On each device its address lasts for life, whatever is evicted meanwhile. Memory is still there only for
 * the ranges of open views. MQY_ERROR_UNSUPPORTED if a device of the context lacks MQY_DEVICE_PAGING, or the
 * context has an allocator. */
#define MQY_BUFFER_FIXED_ADDRESS 8u

/* Writes all size bytes (an image's packed pixels), and returns MQY_OK or the reason why not; the contents
 * are then lost. It runs on a thread of Memquay's. The memory arrives zeroed. It may call the API, and
 * its waits are treated as those of mqy_queue_callback's function are. */
typedef mqy_result mqy_produce_function(void *user, void *to, uint64_t size);
/* The same for the size bytes from offset on, which go to the start of to. It must give the same bytes each
 * time, and may be running for several ranges at once. A failure fails the commands that need the range, but
 * loses nothing: the next use asks again. */
typedef mqy_result mqy_produce_range_function(void *user, uint64_t offset, void *to, uint64_t size);

/* A part of a source that lies in a file. The fields mean what they do in an mqy_segment. */
typedef struct mqy_source_segment {
    size_t struct_size;
    mqy_file *file;
    uint64_t buffer_offset; /* in the object; offsets need no alignment */
    uint64_t file_offset;
    uint64_t file_size; /* bytes in the file, without what lies between rows */
    mqy_dtype file_type, buffer_type;
    uint64_t row_size, row_pitch; /* or both 0 */
} mqy_source_segment;

/* Where first contents come from when they are first used. It has exactly one of file, produce, segments and
 * produce_range. */
typedef struct mqy_source {
    size_t struct_size;
    /* A range that is read whenever it is needed, and so is evicted for free. If its bytes in the file may
     * have changed since the object was made, that read fails with MQY_ERROR_IO. The file is retained, and
     * never written: bytes that commands change spill as any others do. */
    mqy_file *file;
    uint64_t file_offset;
    mqy_dtype file_type, buffer_type; /* converted where they differ; the object's size is in the second */
    /* Called once, for the first command that uses the object, unless that overwrites all of it. user must
     * last until that command's queue has been finished, or the object is released unused. */
    mqy_produce_function *produce;
    void *user;
    /* As file, for segments of any files, in any order. The list is copied. Bytes that no segment covers read
     * as zeros. Segments that overlap in the object are MQY_ERROR_INVALID_ARGUMENT, one that leaves it is
     * MQY_ERROR_OUT_OF_RANGE, and one that leaves its file is MQY_ERROR_END_OF_FILE. */
    const mqy_source_segment *segments;
    size_t segment_count;
    /* Called only for the ranges that are needed, and again after they have been evicted, so unchanged bytes
     * are evicted for free. user must last until the object is released and its commands have completed. */
    mqy_produce_range_function *produce_range;
} mqy_source;

typedef struct mqy_buffer_desc {
    size_t struct_size;
    uint64_t size;
    const void *initial_data; /* copied before the call returns; NULL: reads as zeros */
    const char *name;         /* optional; copied. See catalog.h */
    mqy_policy policy;
    uint32_t flags;           /* MQY_BUFFER_* */
    const mqy_source *source; /* optional, in place of initial data; not with MQY_BUFFER_HOST_ALLOCATED */
    /* The size of its pages, where it is paged: a power of two up to 1 GiB, which a device raises to its
     * smallest. 0: it follows from the buffer's size and the device's limit. */
    uint64_t page_size;
} mqy_buffer_desc;

/* Makes a buffer, which the caller releases. It takes no device memory yet, so a full device shows at the
 * buffer's first use. A name that is taken is MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_buffer_create(mqy_context *context, const mqy_buffer_desc *desc, mqy_buffer **buffer);
/* Makes a window on the parent, at any offset, with any overlap, to any depth. It shares the parent's
 * contents and flags, and keeps them alive. The caller releases it. MQY_ERROR_OUT_OF_RANGE if it leaves the
 * parent. */
MQY_API mqy_result mqy_sub_buffer_create(mqy_buffer *parent, uint64_t offset, uint64_t size,
                                         mqy_buffer **buffer);
/* Raises a root buffer's policy along normal, immutable, persistent, and may skip one. Writes that are queued
 * already still take effect. While a view or mapping that writes, or may, is open: MQY_ERROR_BUSY. A change
 * in another direction, or to persistent without both a name and a cache folder, is
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_buffer_set_policy(mqy_buffer *buffer, mqy_policy policy);

/* Its size in bytes; 0 for NULL. */
MQY_API uint64_t mqy_buffer_size(const mqy_buffer *buffer);
/* Adds a reference. */
MQY_API void mqy_buffer_retain(mqy_buffer *buffer);
/* Drops a reference. The last release unmaps what is still mapped through the buffer. Its memory is reused
 * only after the commands that use it have completed. For a persistent buffer it waits until the file is
 * written, unless that is held behind the caller. For borrowed memory, see mqy_buffer_wrap. */
MQY_API void mqy_buffer_release(mqy_buffer *buffer);

/* ---- Transfers ----
 * After a write, fill or copy, the bytes are valid on the queue's device. Every command on a buffer or
 * image, here or elsewhere, may be refused with
 *   MQY_ERROR_OUT_OF_RANGE   if a range leaves its object;
 *   MQY_ERROR_BUSY           if it conflicts with an open view or mapping;
 *   MQY_ERROR_READ_ONLY      if it writes an immutable or persistent object;
 *   MQY_ERROR_OUT_OF_MEMORY  if its objects do not fit on the device, or host memory is full;
 *   MQY_ERROR_IO             if it needs room, and the cache folder is full or read-only.
 * What goes wrong after that is reported by mqy_queue_finish, and by events. A command that goes in pieces
 * (see paging.h) loses only the pieces that fail. */

/* Copies from host memory, which is the command's until it has completed. It gets the bytes that the queue's
 * earlier work, native work too, puts there. See also MQY_QUEUE_SOURCES_READY. */
MQY_API mqy_result mqy_buffer_write(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                                    const void *from);
/* Copies to host memory, which holds the bytes once the command has completed without failure. */
MQY_API mqy_result mqy_buffer_read(mqy_queue *queue, mqy_buffer *from, uint64_t offset, uint64_t size,
                                   void *to);
/* Copies between buffers, or within one. Ranges that overlap, also through sub-buffers, are
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_buffer_copy(mqy_queue *queue, mqy_buffer *to, uint64_t to_offset, mqy_buffer *from,
                                   uint64_t from_offset, uint64_t size);
/* Repeats a pattern of any size, from any offset; size is a multiple of pattern_size. The pattern is copied
 * at the call. */
MQY_API mqy_result mqy_buffer_fill(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                                   const void *pattern, size_t pattern_size);

/* One side of a rect copy. x and pitches are bytes. Row pitch 0 means the width; slice pitch 0 means
 * the height times the row pitch. Origins never change those defaults, and a pitch below its default
 * is refused. This struct never grows. */
typedef struct mqy_rect_layout {
    uint64_t x, y, z, row_pitch, slice_pitch;
} mqy_rect_layout;

/* A rect uses exactly its rows, however many they are. The gaps between them are not fetched, conflict with
 * nothing, and are not lost with it. */
typedef struct mqy_rect {
    size_t struct_size;
    uint64_t width, height, depth; /* width in bytes; 2D has depth 1; a zero is invalid */
    mqy_rect_layout to, from;
} mqy_rect;

/* As mqy_buffer_write, for a rect. rect->from counts from the host address. */
MQY_API mqy_result mqy_buffer_write_rect(mqy_queue *queue, mqy_buffer *to, const void *from,
                                         const mqy_rect *rect);
/* As mqy_buffer_read, for a rect. rect->to counts from the host address; bytes between its rows stay. */
MQY_API mqy_result mqy_buffer_read_rect(mqy_queue *queue, mqy_buffer *from, void *to, const mqy_rect *rect);
/* As mqy_buffer_copy, for a rect. The two sides may interleave in one buffer, but share no byte. */
MQY_API mqy_result mqy_buffer_copy_rect(mqy_queue *queue, mqy_buffer *to, mqy_buffer *from,
                                        const mqy_rect *rect);

/* ---- Where the bytes are ---- */

/* Starts to make the range valid on the queue's device, beside the queue's other work: it waits only
 * for the range's writers, and only the range's users and mqy_queue_finish wait for it. If it fails,
 * nothing is reported, and the next use tries again. */
MQY_API mqy_result mqy_buffer_prefetch(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size);
/* A write that moves nothing: the range is as if never written, so it reads as zeros and is not fetched.
 * Pages that it leaves empty are freed in every tier, by the time the queue has been finished. */
MQY_API mqy_result mqy_buffer_discard(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size);

#define MQY_RANGE_ON_HOST 1u    /* valid in host memory, pinned or not */
#define MQY_RANGE_UNWRITTEN 2u  /* never written, or discarded */
#define MQY_RANGE_LOST 4u       /* its writer is known to have failed; it is then valid nowhere */
#define MQY_RANGE_IN_PINNED 8u  /* with ON_HOST: in the pinned tier, from which it can be evicted */
#define MQY_RANGE_IN_CACHE 16u  /* valid in the cache folder */
#define MQY_RANGE_IN_SOURCE 32u /* valid in its source's files or produce_range, or not produced yet */

typedef struct mqy_range_info {
    size_t struct_size;
    uint64_t size;           /* of the part, from the range's start, for which the rest holds */
    mqy_device *last_writer; /* NULL: nobody, or the host. After an eviction there, who took it over */
    uint32_t devices;        /* bit i: valid on the i-th device of the context's descriptor */
    uint32_t flags;          /* MQY_RANGE_* */
} mqy_range_info;

/* Tells where the start of the range is valid once the commands so far have run. It does not wait. To
 * walk a range, call it again info->size further on. */
MQY_API mqy_result mqy_buffer_locate(mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                     mqy_range_info *info);

#ifdef __cplusplus
}
#endif

#endif
