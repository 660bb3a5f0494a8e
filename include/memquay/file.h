/* Reading files into buffers, with conversion on the way. */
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

/* Opens a regular file. The flags include MQY_FILE_READ, MQY_FILE_WRITE or both. */
MQY_API mqy_result mqy_file_open(mqy_context *context, const char *path, mqy_file_flags flags,
                                 mqy_file **file);
MQY_API void mqy_file_retain(mqy_file *file);
MQY_API void mqy_file_release(mqy_file *file);

typedef struct mqy_file_info {
    size_t struct_size;
    uint64_t size;
    uint64_t bytes_read; /* file bytes that have reached a device; it grows while a read runs */
    const char *route;   /* how the latest read went, or NULL; it lasts as long as the library */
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
} mqy_segment;

/* Reads the segments as one command, when the queue's earlier work has completed. Segments whose
 * destinations overlap are refused. If it fails, every segment's destination is lost. */
MQY_API mqy_result mqy_file_read(mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count);

#ifdef __cplusplus
}
#endif

#endif
