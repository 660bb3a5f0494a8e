/* For adapter authors.
 *
 * An adapter is a shared object, libmemquay-adapter-NAME.so, that exports mqy_adapter_entry and links
 * nothing of Memquay. The loader agrees a version, then sends it the table with a working default in
 * each optional slot. The adapter sets the required slots, and replaces the defaults that it beats.
 *
 * - A slot that fails first says why, through services->set_error.
 * - Slots are called from any thread, but one thread at a time puts work on a stream, or queries it.
 * - Memory, streams, events and pins are handles that only the adapter looks into.
 * - Segment lists are never empty, hold no empty segment, and last only for the call. Structs without a
 *   struct_size never grow.
 * - Memquay chooses an engine for each transfer, from what the port says that it has. The adapter keeps
 *   a stream in order when its work changes engine. An adapter with one engine can ignore all that. */
#ifndef MEMQUAY_ADAPTER_H
#define MEMQUAY_ADAPTER_H

#include <memquay/device.h>
#include <memquay/file.h>
#include <memquay/image.h>
#include <memquay/pointer.h>
#include <memquay/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Another major version is skipped. A minor version adds slots and services at the end. */
#define MQY_ADAPTER_MAJOR 1
#define MQY_ADAPTER_MINOR 0

/* Whether a table or services struct from the loader is new enough to have the member. */
#define MQY_HAS_MEMBER(type, pointer, member) (offsetof(type, member) < (pointer)->struct_size)

/* The most that write and write_rect are given in pageable memory while a stream may be stalled. */
#define MQY_SMALL_TRANSFER 65536u

typedef struct mqy_adapter_table mqy_adapter_table;

/* A port's engines. It arrives as one copy engine, which then gets all of the work. */
typedef struct mqy_engines {
    uint32_t compute_count; /* up to 32 */
    uint32_t copy_count;    /* up to 64: the main engine first, then link engines */
    /* Copy engines fill with patterns that are a power of two up to this, at a multiple of their size. */
    uint32_t longest_copy_pattern;
    /* Rows up to this wide go faster on a compute engine; the second is for rows not aligned to 16. */
    uint32_t narrow_row, narrow_unaligned_row;
    uint32_t flags;
} mqy_engines;

/* Its compute engines reach neither pageable memory nor peers. */
#define MQY_ENGINES_COMPUTE_IS_LOCAL 1u
/* The driver picks the real engines, so settings do not apply. "Copy" is the driver's own command, and
 * "compute" is asked only for conversions, narrow rows, rects within the device, and other patterns. */
#define MQY_ENGINES_DRIVER_PICKS 2u
/* Image copies are always the copy engine's work, so image_copy ignores the engine. */
#define MQY_ENGINES_COPY_HAS_IMAGES 4u

typedef struct mqy_engine {
    mqy_engine_kind kind; /* never MQY_ENGINE_DEFAULT */
    uint32_t index;       /* below the count of its kind */
} mqy_engine;

/* The pin_file slot works. */
#define MQY_PORT_PINS_FILES 1u
/* A write may take pageable bytes during the call, though a read into them does not block. */
#define MQY_PORT_WRITES_EARLY 2u
/* A write from pageable memory, however small, may block behind the stream's work. Only an idle stream is
 * then given one, or a fill with a pattern of over 128 bytes. */
#define MQY_PORT_WRITES_BLOCK 4u
/* Rects in pageable memory must be packed there. Others are staged. */
#define MQY_PORT_PACKED_PAGEABLE_RECTS 8u
/* In image_copy, an end that is no image must be packed. Others are staged, or cut into rows. */
#define MQY_PORT_PACKED_IMAGE_COPIES 16u
/* Once work has failed, all later events show it too. So one query may stand for many. */
#define MQY_PORT_FAILURES_LAST 32u
/* The convert slot also takes segments whose two types are equal, and beats write for many small ones. */
#define MQY_PORT_SCATTERS 64u
/* The storage slots really move bytes between a disk and the device, past the host's memory. Without it they
 * are used only where the user asks for them. */
#define MQY_PORT_HAS_STORAGE 128u
/* A profiler is listening, so the range slots are called. */
#define MQY_PORT_WANTS_RANGES 256u
/* The unpin slot waits for all of the device's work, the caller's too. */
#define MQY_PORT_UNPIN_WAITS 512u
/* With MQY_PORT_SCATTERS: convert reads the slot across the link, and so adds to what write alone reaches. */
#define MQY_PORT_KERNELS_READ_SLOTS 1024u

/* An open device. The loader owns the struct. */
typedef struct mqy_port {
    size_t struct_size;
    const mqy_adapter_table *table;
    void *state;            /* the adapter's own, set by open */
    uint64_t slot_size;     /* of each staging slot */
    uint32_t device_index;  /* among the adapter's devices */
    uint32_t flags;         /* MQY_PORT_*, set by open */
    void *borrowed_context; /* if not NULL, the caller's native context, for open to use */
    void *native_context;   /* the one in use, set by open */
    mqy_engines engines;    /* set by open */
} mqy_port;

typedef struct mqy_device_traits {
    size_t struct_size;
    char name[128];
    uint64_t memory_size;
    mqy_device_kind kind;
    /* The streams over which staged copies, and staged conversions, are spread. 0 means 1. */
    uint32_t copy_streams, convert_streams;
    uint32_t flags; /* MQY_DEVICE_* */
    void *native;   /* the driver's handle; it arrives as the device's index */
    /* For a sub-device, 1 + the index of its parent. All other devices come before sub-devices. */
    uint64_t parent_number;
    char pci_address[16]; /* as "0000:3b:00.0", or empty; it gives the device's NUMA node */
} mqy_device_traits;

typedef struct mqy_stream_desc {
    size_t struct_size;
    uint32_t compute_index; /* the engine for the caller's own work on it */
    uint32_t flags;         /* MQY_QUEUE_PROFILING if timed events will be recorded on it, or zero */
} mqy_stream_desc;

typedef struct mqy_location {
    void *memory;
    uint64_t offset;
} mqy_location;

typedef struct mqy_fill_segment {
    mqy_location to;     /* of any alignment */
    uint64_t size;       /* a multiple of pattern_size */
    const void *pattern; /* pageable, of any size; it stays valid until the work has completed */
    uint64_t pattern_size;
    mqy_engine engine;
} mqy_fill_segment;

typedef struct mqy_host_segment {
    mqy_location device;
    void *host; /* a write only reads it */
    uint64_t size;
    mqy_engine engine;
} mqy_host_segment;

typedef struct mqy_copy_segment {
    mqy_location to, from;
    uint64_t size;
    mqy_engine engine;
} mqy_copy_segment;

typedef struct mqy_extent {
    uint64_t width, height, depth; /* width in bytes; height is at least 2 */
} mqy_extent;

/* Rows and slices do not overlap. Nothing is aligned, or a multiple of anything. */
typedef struct mqy_pitches {
    uint64_t row, slice;
} mqy_pitches;

typedef struct mqy_host_rect {
    mqy_extent extent;
    mqy_location device;
    mqy_pitches device_pitches;
    void *host;
    mqy_pitches host_pitches;
    mqy_engine engine;
} mqy_host_rect;

typedef struct mqy_copy_rect {
    mqy_extent extent;
    mqy_location to, from;
    mqy_pitches to_pitches, from_pitches;
    mqy_engine engine;
} mqy_copy_rect;

typedef struct mqy_image_end {
    const mqy_image_info *image; /* NULL for memory */
    mqy_location at;             /* an image's handle, at offset 0; on the host, memory is the address */
    uint64_t x, y, z;            /* in an image, in pixels */
    /* In memory, which has any alignment. The row pitch is below 2^31, and divides the slice pitch. */
    mqy_pitches pitches;
    uint64_t is_host;
} mqy_image_end;

/* One end or both are images. Two images have one format; if their types differ, the depth is 1. */
typedef struct mqy_image_transfer {
    mqy_image_end to, from;
    uint64_t width, height, depth; /* in pixels; under 2^31 bytes in all */
    mqy_engine engine;
} mqy_image_transfer;

typedef enum mqy_native_kind {
    MQY_NATIVE_BORROWED_MEMORY,
    MQY_NATIVE_OWNED_MEMORY, /* it will go to deallocate */
    MQY_NATIVE_STREAM,
    MQY_NATIVE_EVENT
} mqy_native_kind;

/* The allocation that an address lies in. */
typedef struct mqy_pointer_traits {
    size_t struct_size;
    void *start;
    uint64_t size;
    void *memory; /* its handle, for device and shared memory */
    mqy_pointer_kind kind;
    uint32_t device_index; /* for device and shared memory; it may be another than the port's */
} mqy_pointer_traits;

/* A staging slot: host memory that the port has pinned, and the stream that its work goes on. */
typedef struct mqy_slot {
    size_t struct_size;
    void *host;
    void *pin; /* from pin or allocate_pinned; NULL where the memory is not pinned */
    uint64_t pin_offset;
    void *stream;
} mqy_slot;

typedef struct mqy_convert_segment {
    mqy_location to;      /* of any alignment */
    uint64_t slot_offset; /* a multiple of 256; the slot extends to the next one past the elements */
    uint64_t size;        /* of the elements in the slot */
    mqy_dtype from_type, to_type;
    mqy_engine engine;
} mqy_convert_segment;

typedef struct mqy_file_segment {
    mqy_location device;
    uint64_t file_offset;
    uint64_t file_size;
    mqy_dtype file_type, device_type;
    uint64_t row_size, row_pitch; /* as in mqy_segment, but the last row may be short */
} mqy_file_segment;

/* It lies in a larger struct of Memquay's, so pass on its address, and never a copy. */
typedef struct mqy_file_request {
    size_t struct_size;
    const char *path; /* for messages */
    const mqy_file_segment *segments;
    size_t count;
    /* To be called, from any thread, with each amount of file bytes that has arrived. If it fails, the
     * transfer is cancelled: stop, and return that. */
    mqy_result (*advance)(struct mqy_file_request *request, uint64_t bytes);
    const char *route; /* out: a static name for the way that the bytes went */
    int descriptor;
    uint32_t flags;                         /* the MQY_FILE_ROUTE_* that the user has asked for, or zero */
    mqy_engine copy_engine, convert_engine; /* for the segments that are only copied, and for the others */
} mqy_file_request;

struct mqy_adapter_table {
    size_t struct_size;

    /* ---- Required ---- */

    mqy_result (*device_count)(uint32_t *count);
    /* traits arrives zeroed, but for struct_size and native. */
    mqy_result (*device_describe)(uint32_t index, mqy_device_traits *traits);
    mqy_result (*open)(mqy_port *port);
    /* Called once everything made through the port has been destroyed. */
    mqy_result (*close)(mqy_port *port);

    /* Aligned to 256 bytes. A full device is MQY_ERROR_OUT_OF_MEMORY. */
    mqy_result (*allocate)(mqy_port *port, uint64_t size, void **memory);
    /* No work uses the memory any more. */
    mqy_result (*deallocate)(mqy_port *port, void *memory, uint64_t size);

    /* A stream runs its work in order. It is destroyed only when Memquay's work on it is done. */
    mqy_result (*stream_create)(mqy_port *port, const mqy_stream_desc *desc, void **stream);
    mqy_result (*stream_destroy)(mqy_port *port, void *stream);
    /* MQY_OK when the stream has no work left, else MQY_NOT_READY. Where Memquay's work is done, and the
     * driver cannot tell about the caller's: MQY_ERROR_UNSUPPORTED, which needs no words. */
    mqy_result (*stream_query)(mqy_port *port, void *stream);
    /* Later work on the stream waits for an event that is recorded on another stream of the port, or of
     * a peer. */
    mqy_result (*stream_wait)(mqy_port *port, void *stream, void *event);

    /* An event is recorded again, or destroyed, only after it and the waits for it have completed. */
    mqy_result (*event_create)(mqy_port *port, void **event);
    mqy_result (*event_destroy)(mqy_port *port, void *event);
    mqy_result (*event_record)(mqy_port *port, void *event, void *stream);
    /* MQY_NOT_READY, MQY_OK, or the failure of work put on the stream since the record before. */
    mqy_result (*event_query)(mqy_port *port, void *event);
    /* Blocks until event_query would not give MQY_NOT_READY. */
    mqy_result (*event_wait)(mqy_port *port, void *event);

    /* Host memory stays valid until the work has completed. With pageable memory, read may block until
     * it is done; an adapter whose read does so, or that sets MQY_PORT_WRITES_EARLY, may also take
     * write's bytes during the call. */
    mqy_result (*write)(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count);
    mqy_result (*read)(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count);
    mqy_result (*copy)(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count);

    /* ---- Optional ---- */

    /* Fails if the device is lost, or the stream (which may be NULL) cannot take work now.
     * Default: MQY_OK. */
    mqy_result (*check)(mqy_port *port, void *stream);
    /* Where kernels find the memory. Default: NULL, for memory that has only handles. */
    mqy_result (*address)(mqy_port *port, void *memory, void **address);
    /* Makes host memory, of any alignment, fast for transfers. Default: a NULL pin, for "not pinned". */
    mqy_result (*pin)(mqy_port *port, void *host, uint64_t size, void **pin);
    mqy_result (*unpin)(mqy_port *port, void *host, void *pin);
    /* For drivers that pin only memory of their own. It is aligned to 256 bytes. Default, for both:
     * MQY_ERROR_UNSUPPORTED; Memquay then pins its own pages. */
    mqy_result (*allocate_pinned)(mqy_port *port, uint64_t size, void **host, void **pin);
    mqy_result (*deallocate_pinned)(mqy_port *port, void *host, void *pin);
    /* Default: writes the pattern, and doubles it with copies. */
    mqy_result (*fill)(mqy_port *port, void *stream, const mqy_fill_segment *segment);
    /* The first two may block as write and read do. Default: a segment for each row. */
    mqy_result (*write_rect)(mqy_port *port, void *stream, const mqy_host_rect *rect);
    mqy_result (*read_rect)(mqy_port *port, void *stream, const mqy_host_rect *rect);
    mqy_result (*copy_rect)(mqy_port *port, void *stream, const mqy_copy_rect *rect);
    /* Converts from a pinned slot into device memory, on the slot's stream. It may block.
     * Default: converts on the host where the two types differ, then writes. */
    mqy_result (*convert)(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count);
    /* These move every segment whole, and return when the bytes have arrived. They are called on a thread
     * of Memquay's, after all work that conflicts has completed. Default: chooses among staging slots,
     * pin_file and the storage slots. Memquay itself moves what needs no conversion to and from an
     * integrated device's memory. */
    mqy_result (*file_read)(mqy_port *port, mqy_file_request *request);
    mqy_result (*file_write)(mqy_port *port, mqy_file_request *request);
    /* As pin, for a read-only mapping of a file that is to be a source for write. Default: pin. */
    mqy_result (*pin_file)(mqy_port *port, void *host, uint64_t size, void **pin);
    /* The driver's own file I/O. The descriptor has O_DIRECT where the file system allows that, is opened
     * only once, and outlives the handle. Workers move segments at once: reads of any alignment, and writes
     * of whole pages of the file. Each is plain bytes in one run, and has arrived whole when the call
     * returns. After any failure, Memquay takes another route. Default, for all: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*storage_open)(mqy_port *port, int descriptor, void **storage);
    mqy_result (*storage_close)(mqy_port *port, void *storage);
    mqy_result (*storage_read)(mqy_port *port, void *storage, const mqy_file_segment *segment);
    mqy_result (*storage_write)(mqy_port *port, void *storage, const mqy_file_segment *segment);
    /* These bracket a transfer on the calling thread, for a profiler, and may nest. name is static.
     * Default, for both: MQY_OK. */
    mqy_result (*range_begin)(mqy_port *port, const char *name, uint64_t bytes);
    mqy_result (*range_end)(mqy_port *port);

    /* MQY_OK makes another port of this adapter a peer: the port's streams can copy from its memory, and
     * wait for its events. Default, for both: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*connect)(mqy_port *port, mqy_port *peer);
    mqy_result (*copy_from_peer)(mqy_port *port, void *stream, mqy_port *peer,
                                 const mqy_copy_segment *segments, size_t count);
    /* Makes host memory, aligned to 256 bytes, an integrated device's memory too. Default, for both:
     * MQY_ERROR_UNSUPPORTED. */
    mqy_result (*import_host)(mqy_port *port, void *host, uint64_t size, void **memory);
    mqy_result (*unimport_host)(mqy_port *port, void *memory);
    /* As allocate, for memory whose address the host can use too. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*allocate_shared)(mqy_port *port, uint64_t size, void **memory);
    /* traits arrives zeroed, which means pageable. Default: leaves it so. */
    mqy_result (*identify)(mqy_port *port, const void *pointer, mqy_pointer_traits *traits);
    /* Checks that the port can use a native object of the caller's; for memory, its first size bytes.
     * *handle arrives as native, and may be replaced for a stream or an event. Default: MQY_OK. */
    mqy_result (*adopt)(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle);
    /* Frees an adopted stream's or event's handle, and leaves the native object alone, which the caller may
     * have destroyed by now. The destroy slots destroy both. Default: MQY_OK. */
    mqy_result (*disown)(mqy_port *port, mqy_native_kind kind, void *handle);
    /* The native object of a stream, or of a recorded event; *native arrives as handle. From then on, as
     * after adopt, the caller's work on the stream is in order with Memquay's. It may be called while
     * another thread puts work on the stream. Default: MQY_OK. */
    mqy_result (*lend)(mqy_port *port, mqy_native_kind kind, void *handle, void **native);
    /* A timed event is recorded only once, and event_time is asked only after it has completed. Default,
     * for both: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*event_create_timed)(mqy_port *port, void **event);
    mqy_result (*event_time)(mqy_port *port, void *event, uint64_t *nanoseconds);

    /* ---- Optional, for a device with MQY_DEVICE_IMAGES. Default: MQY_ERROR_UNSUPPORTED, or as stated ----
     */

    /* Sets width, height and depth to the limits for images of that type, usage and format. Where the
     * device has none: MQY_ERROR_UNSUPPORTED, which needs no words. */
    mqy_result (*image_limits)(mqy_port *port, mqy_image_info *kind);
    /* It is within those limits. The handle is the native image. A full device is MQY_ERROR_OUT_OF_MEMORY. */
    mqy_result (*image_create)(mqy_port *port, const mqy_image_info *info, void **image);
    /* No work uses it, and its textures are gone. info is what image_create was given, and so is NULL for an
     * image that the caller has handed over. */
    mqy_result (*image_destroy)(mqy_port *port, const mqy_image_info *info, void *image);
    /* Checks that the port can use a native image of the caller's, as described. Default: MQY_OK. */
    mqy_result (*image_adopt)(mqy_port *port, const mqy_image_info *info, void *image);
    /* With pageable memory it may block as read does, in either direction. */
    mqy_result (*image_copy)(mqy_port *port, void *stream, const mqy_image_transfer *copy);
    /* The sampling suits the format. Memquay keeps the texture, and so asks for each only once. */
    mqy_result (*texture_create)(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture);
    mqy_result (*texture_destroy)(mqy_port *port, uint64_t texture);
    /* Default: the image is its own surface. */
    mqy_result (*surface_create)(mqy_port *port, void *image, uint64_t *surface);
    mqy_result (*surface_destroy)(mqy_port *port, uint64_t surface);
};

/* A transfer in chunks, each of which passes through one staging slot. The steps run on the workers,
 * for many chunks at once and in any order. fill and drain may be NULL. */
typedef struct mqy_pipeline {
    size_t struct_size;
    void *argument;
    uint64_t chunk_count;
    mqy_result (*fill)(void *argument, uint64_t chunk, const mqy_slot *slot);   /* host work before */
    mqy_result (*submit)(void *argument, uint64_t chunk, const mqy_slot *slot); /* work on slot->stream */
    mqy_result (*drain)(void *argument, uint64_t chunk, const mqy_slot *slot);  /* host work after it */
    uint64_t flags;
    uint64_t most_workers; /* 0: all */
} mqy_pipeline;

#define MQY_PIPELINE_CONVERTS 1u /* submit runs kernels, so the slots are on the streams for conversion */
/* drain is brief, and may run on any thread. As without one, workers then start on the next pipeline while
 * their last chunks are still in flight. */
#define MQY_PIPELINE_BRIEF_DRAIN 2u

typedef enum mqy_log_level {
    MQY_LOG_OFF = 0,
    MQY_LOG_ERROR,
    MQY_LOG_WARNING,
    MQY_LOG_INFO,
    MQY_LOG_DEBUG
} mqy_log_level;

/* It lasts as long as the process. */
typedef struct mqy_services {
    size_t struct_size;
    void (*set_error)(const char *format, ...) MQY_PRINTF(1, 2);
    void (*log)(mqy_log_level level, const char *format, ...) MQY_PRINTF(2, 3);
    /* The value of a numeric or boolean setting, by its MQY_* name. */
    mqy_result (*setting)(const char *name, uint64_t *value);
    /* Runs a pipeline to its end, on the workers and the port's slots. For file_read and file_write. */
    mqy_result (*run_pipeline)(mqy_port *port, const mqy_pipeline *pipeline);
} mqy_services;

/* The version fields keep their places in every major version. */
typedef struct mqy_adapter {
    size_t struct_size;
    uint32_t major, minor;
    const char *name; /* lower case, as selectors spell it */
    /* Finds the driver and fills in the table. On failure the adapter is skipped, for that reason. */
    mqy_result (*attach)(mqy_adapter_table *table, const mqy_services *services);
} mqy_adapter;

/* The adapter's one export. Given the loader's version, it returns its static description. */
MQY_API const mqy_adapter *mqy_adapter_entry(uint32_t loader_major, uint32_t loader_minor);

/* Defines it for an adapter that offers just the version of this header. */
#define MQY_DEFINE_ADAPTER(name, attach)                                                                \
    const mqy_adapter *mqy_adapter_entry(uint32_t loader_major, uint32_t loader_minor)                  \
    {                                                                                                   \
        static const mqy_adapter adapter = {sizeof adapter, MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR, name, \
                                            attach};                                                    \
        (void)loader_major;                                                                             \
        (void)loader_minor;                                                                             \
        return &adapter;                                                                                \
    }

#ifdef __cplusplus
}
#endif

#endif
