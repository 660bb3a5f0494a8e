/* Reading files into device memory, and writing them from it, with conversion on the way. */
#ifndef MEMQUAY_FILE_H
#define MEMQUAY_FILE_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t mqy_file_flags;
#define MQY_FILE_READ 1u
#define MQY_FILE_WRITE 2u
#define MQY_FILE_CREATE 4u /* if missing; never truncates */
/* All reads are to be of one state of the file: each fails with MQY_ERROR_IO if its bytes may have changed
 * since the open. Memquay's own writes elsewhere in the file are no such change, nor is a rename over it. */
#define MQY_FILE_UNCHANGING 0x10u
/* At most one of these, which overrides MQY_FILE_ROUTE. What the route cannot take goes by another. */
#define MQY_FILE_ROUTE_BUFFERED 0x100u /* through the page cache */
#define MQY_FILE_ROUTE_DIRECT 0x200u   /* past it, with O_DIRECT, at any alignment */
#define MQY_FILE_ROUTE_MAPPED 0x400u   /* the device copies from the page cache itself; for reads */
#define MQY_FILE_ROUTE_DRIVER 0x800u   /* by the driver's storage library: cuFile */

/* Opens a regular file, which the caller releases. The flags include MQY_FILE_READ, MQY_FILE_WRITE or both.
 * MQY_ERROR_NOT_FOUND if it is missing; MQY_ERROR_IO if it is not allowed, or is no regular file. It waits
 * for the holder of a lease. A read-only file gives up its descriptor while the process is short of them; if
 * it is replaced, moved or removed during that time, its uses fail with MQY_ERROR_IO. */
MQY_API mqy_result mqy_file_open(mqy_context *context, const char *path, mqy_file_flags flags,
                                 mqy_file **file);
/* The same for an open descriptor that allows that access; MQY_FILE_CREATE is invalid. It is duplicated, so
 * the caller may close it at once, and its position and flags stay as they are. As with any close, the
 * release drops the process's F_SETLK locks on the file, and so does a transfer by the driver route. */
MQY_API mqy_result mqy_file_wrap(mqy_context *context, int descriptor, mqy_file_flags flags, mqy_file **file);
/* Adds a reference, or drops one. Pending commands, and objects that it backs, keep it open. Closing does not
 * sync. */
MQY_API void mqy_file_retain(mqy_file *file);
MQY_API void mqy_file_release(mqy_file *file);

typedef struct mqy_file_info {
    size_t struct_size;
    uint64_t size;
    uint64_t bytes_read; /* file bytes that have reached their destinations; it grows while a read runs */
    /* How the latest read or write went, or NULL. It lasts as long as the library. Up to any comma it is
     * "buffered", "direct", "buffered and direct", "mapped", "driver", or an adapter's own words. */
    const char *route;
    uint64_t bytes_written;
} mqy_file_info;

/* Fills in info, whose struct_size the caller has set. */
MQY_API mqy_result mqy_file_describe(mqy_file *file, mqy_file_info *info);

/* Elements are little-endian. Conversion goes from any floating type to F16, BF16, F32 or F64. It
 * rounds once, to nearest even; overflow gives an infinity, and a NaN a quiet NaN of the same sign. */
typedef enum mqy_dtype {
    MQY_DTYPE_BYTES = 0,
    MQY_DTYPE_F16,
    MQY_DTYPE_BF16,
    MQY_DTYPE_F32,
    MQY_DTYPE_F64,
    MQY_DTYPE_F8_E4M3, /* no infinities, and one NaN of each sign: PyTorch's float8_e4m3fn */
    MQY_DTYPE_F8_E5M2
} mqy_dtype;

/* Bytes in one element; 0 for a value that is no type. */
MQY_API size_t mqy_dtype_size(mqy_dtype type);

typedef struct mqy_segment {
    size_t struct_size;
    mqy_buffer *buffer;
    uint64_t buffer_offset; /* offsets need no alignment */
    uint64_t file_offset;
    uint64_t file_size;               /* bytes in the file: whole elements of file_type */
    mqy_dtype file_type, buffer_type; /* converted on the way where they differ */
    /* NULL: the file's end is an error. Else it ends the segment early, at a whole element; the file
     * bytes moved are stored here by completion, and the rest of the destination keeps its contents. */
    uint64_t *transferred;
    /* In place of buffer: memory of any kind, as for mqy_pointer_copy. buffer_offset counts from it. */
    void *pointer;
    /* For a strided transfer, or both 0: the file_size bytes are whole rows of row_size bytes and whole
     * elements. Rows start row_pitch apart in the file, which is at least their size, and lie packed in
     * memory. What lies between them never reaches the device, and is never written. */
    uint64_t row_size, row_pitch;
} mqy_segment;

/* Reads the segments as one command, when the queue's earlier work has completed. Segments whose destinations
 * overlap are refused. If it fails, every segment's destination is lost. A short file (MQY_ERROR_END_OF_FILE)
 * and a bad disk (MQY_ERROR_IO) are such failures, and so show in mqy_queue_finish and events. So is a change
 * of the bytes while they are being read (MQY_ERROR_IO). */
MQY_API mqy_result mqy_file_read(mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count);
/* Writes them likewise, converting from buffer_type to file_type, and extends the file as needed. Segments
 * that share a byte of the file are refused; one may lie between another's rows. transferred gets
 * file_size, or 0 if it fails, as with MQY_ERROR_IO on a full disk. Then the segments' bytes of the file may
 * hold anything, unless the cause is a lost source: that writes nothing. A failure that the file system
 * reports only at a close fails the write too, or else the last of the file's writes and syncs that are
 * queued behind it. */
MQY_API mqy_result mqy_file_write(mqy_queue *queue, mqy_file *file, const mqy_segment *segments,
                                  size_t count);
/* A command that completes once all that has been written would survive a power cut, and so would the name
 * of a file opened with MQY_FILE_CREATE. Queue it right behind the writes, which then send their bytes on to
 * the disk as they go. Once it has failed, or a close has, bytes may be gone, and so it always fails. */
MQY_API mqy_result mqy_file_sync(mqy_queue *queue, mqy_file *file);

/* bytes is how many file bytes have arrived since the last call. Anything but 0 cancels the command, unless
 * it is the last call. It runs on the queue's thread, while the transfer goes on, and may make the calls that
 * an mqy_host_function may. */
typedef int mqy_progress_function(void *user, uint64_t bytes);

/* For a read of a file with MQY_FILE_UNCHANGING. Each segment is a whole segment of its buffer's source (see
 * mqy_source), from the same mqy_file, and has no `transferred`. The bytes then count as unchanged, and so
 * are evicted for free. Any other read is MQY_ERROR_INVALID_ARGUMENT. */
#define MQY_TRANSFER_FROM_SOURCE 0x100u

typedef struct mqy_file_transfer_desc {
    size_t struct_size;
    const mqy_segment *segments;
    size_t count;
    /* Optional. It is called with 0 before anything moves, about every 10 ms after that, and last with any
     * bytes that remain after a success. A command that moves nothing may not call it. */
    mqy_progress_function *progress;
    void *user;
    mqy_file_flags direction; /* MQY_FILE_READ or MQY_FILE_WRITE */
    uint32_t flags;           /* MQY_TRANSFER_* */
} mqy_file_transfer_desc;

/* The general form of mqy_file_read and mqy_file_write. */
MQY_API mqy_result mqy_file_transfer(mqy_queue *queue, mqy_file *file, const mqy_file_transfer_desc *desc);

/* Cancels the file's unfinished transfers, on every queue, and does not wait. Each stops soon, or when its
 * turn comes, and fails with MQY_ERROR_CANCELLED, unless it was about to complete. Later transfers are not
 * affected, nor are mqy_image_load and the reads for objects that the file backs. */
MQY_API mqy_result mqy_file_cancel(mqy_file *file);

#ifdef __cplusplus
}
#endif

#endif
