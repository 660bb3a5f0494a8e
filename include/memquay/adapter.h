/* For adapter authors. examples/adapter is a whole adapter, and memquay-conformance tests one.
 *
 * An adapter is a shared object, libmemquay-adapter-NAME.so, that exports mqy_adapter_entry and links
 * nothing of Memquay. The loader agrees a version, then sends it the table with a working default in
 * each optional slot. The adapter sets the required slots, and replaces the defaults that it beats.
 *
 * - A slot gives MQY_OK or a failure, and first says why it fails, through services->set_error. It has then
 *   made nothing, though it may have put a part of its work on the stream. A device that is gone is
 *   MQY_ERROR_DEVICE_LOST. Failures of the slots that destroy something are ignored.
 * - Slots are called from any thread, several at once, and no native context need be current there. But one
 *   thread at a time puts work on a stream, or queries it. Slots do not call the public API.
 * - A slot that puts work on a stream should not wait for it. The work must start without a further call.
 * - No slot is called in a forked child, or once the process is exiting. What is open then stays open.
 * - Memory, streams, events and pins are handles that only the adapter looks into. A memory handle is also
 *   the native object that callers see, and is not NULL.
 * - Memquay has checked that every range lies within its allocation, and that no source overlaps its
 *   destination. Offsets and sizes have no alignment, unless one is stated.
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
#define MQY_ADAPTER_MINOR 2

/* Whether a struct from the loader, such as the table, is new enough to have the member. Every member of
 * version 1.0 is always there. */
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
/* The unpin slot waits for all of the device's work, the caller's too. So no transfer calls it. */
#define MQY_PORT_UNPIN_WAITS 512u
/* With MQY_PORT_SCATTERS: convert reads the slot across the link, and so adds to what write alone reaches. */
#define MQY_PORT_KERNELS_READ_SLOTS 1024u
/* Streams must not use one allocation at the same time, if either writes it. So buffers share none, and
 * allocate is asked for small sizes too. The adapter itself orders the work on parts of one buffer. */
#define MQY_PORT_WHOLE_ALLOCATIONS 2048u
/* A write takes pageable bytes in the stream's order too, and never during the call. */
#define MQY_PORT_WRITES_IN_ORDER 4096u
/* The stream_call slot works. */
#define MQY_PORT_CALLS_HOST 8192u
/* The stream_pause and stream_resume slots work. */
#define MQY_PORT_PAUSES_STREAMS 16384u
/* No slot is given pageable memory to copy, or a fill with a pattern of over 128 bytes. Those are staged, so
 * allocate_pinned or pin has to work. */
#define MQY_PORT_PINNED_ONLY 32768u
/* A wait uses its native event until the stream has passed it. event_query also takes adopted events, and may
 * say MQY_NOT_READY of one that the host cannot see. */
#define MQY_PORT_WAITS_USE_EVENTS 65536u
/* The copy_blocks slot beats a call for each block: within the device, and between it and a staging slot in
 * which the blocks lie packed. */
#define MQY_PORT_COPIES_BLOCKS 131072u
/* With that: it also does so for blocks that lie anywhere in pinned memory. */
#define MQY_PORT_BLOCKS_CROSS_LINK 262144u
/* The convert slot also takes a slot of any size in the port's own memory: its host is NULL, and its pin is a
 * handle from allocate. All of its segments convert. Where it cannot: MQY_ERROR_UNSUPPORTED. */
#define MQY_PORT_CONVERTS_ON_DEVICE 524288u

/* An open device. The loader owns the struct, which stays at one address from open to close. */
typedef struct mqy_port {
    size_t struct_size;
    const mqy_adapter_table *table; /* as attach left it */
    void *state;                    /* the adapter's own, set by open */
    uint64_t slot_size;             /* of each staging slot */
    uint32_t device_index;          /* among the adapter's devices */
    uint32_t flags;                 /* MQY_PORT_*, set by open */
    void *borrowed_context;         /* if not NULL, the caller's native context, for open to use */
    void *native_context;           /* the one in use, set by open */
    mqy_engines engines;            /* set by open */
    /* Since version 1.2. With MQY_DEVICE_PAGING, open sets it to the power of two that the sizes and offsets
     * of pages are multiples of. */
    uint64_t page_granule;
} mqy_port;

typedef struct mqy_device_traits {
    size_t struct_size;
    char name[128];       /* for people */
    uint64_t memory_size; /* in bytes */
    mqy_device_kind kind;
    /* The streams over which staged copies, and staged conversions, are spread. 0 means 1. */
    uint32_t copy_streams, convert_streams;
    uint32_t flags; /* MQY_DEVICE_* */
    void *native;   /* the driver's handle; it arrives as the device's index */
    /* For a sub-device, 1 + the index of its parent. All other devices come before sub-devices. */
    uint64_t parent_number;
    char pci_address[16]; /* as "0000:3b:00.0", or empty; it gives the device's NUMA node */
    /* Since version 1.2. With MQY_DEVICE_SHARING: the same in every process, and for no other of the
     * adapter's devices. */
    uint8_t uuid[16];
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

/* A block's size is its packed_end, less that of the block before it, and is not 0. */
typedef struct mqy_listed_block {
    uint64_t to, from; /* added to the ends' offsets; the sums may wrap around */
    uint64_t packed_end;
} mqy_listed_block;

/* One end or both are the port's memory. The blocks come in any order, and only their sources may overlap. */
typedef struct mqy_block_copy {
    size_t struct_size;
    mqy_location to, from; /* on the host, memory is an address */
    const mqy_listed_block *blocks;
    size_t count;   /* not 0 */
    uint64_t flags; /* MQY_BLOCKS_* */
    mqy_engine engine;
} mqy_block_copy;

#define MQY_BLOCKS_TO_HOST 1u
#define MQY_BLOCKS_FROM_HOST 2u
/* The list is in pinned memory, as is any end on the host, and stays as it is until the work has completed.
 * Otherwise it lasts only for the call. */
#define MQY_BLOCKS_PINNED 4u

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
    /* In: if not zero, only so many bytes from the address will be used. An adapter that has to search for
     * the allocation's ends may then give a part of it that holds them. */
    uint64_t span;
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

typedef struct mqy_page_mapping {
    size_t struct_size;
    void *page;
    mqy_location at; /* in a reservation, where nothing is mapped */
    uint64_t size;   /* the page's */
    uint64_t flags;  /* MQY_PAGE_* */
    /* Those that have connected to the port, and whose streams must be able to read the page too. */
    mqy_port *const *peers;
    size_t peer_count;
} mqy_page_mapping;

/* Nothing may write the page through this mapping. */
#define MQY_PAGE_READ_ONLY 1u

struct mqy_adapter_table {
    size_t struct_size;

    /* ---- Required: devices ---- */

    /* Called once, after attach. With no devices, or on failure, the adapter is skipped. A failure means
     * what it does for attach. */
    mqy_result (*device_count)(uint32_t *count);
    /* Called once for each index below the count, whether or not the device will be used, so it should not
     * open it. traits arrives zeroed, but for struct_size and native. On failure the adapter is skipped. */
    mqy_result (*device_describe)(uint32_t index, mqy_device_traits *traits);
    /* Opens port->device_index, and sets the port's members that are marked so. Contexts share a port, but
     * a device may have several at once: one for each borrowed context, and a new one when check has failed.
     * Unless it sets native_context to a borrowed_context that it is given, the port is closed and refused.
     */
    mqy_result (*open)(mqy_port *port);
    /* Called once for each open that succeeded, when all that was made through the port is destroyed. */
    mqy_result (*close)(mqy_port *port);

    /* ---- Required: memory ---- */

    /* size is not zero. The memory is aligned to 256 bytes, and need not be cleared. Memquay pools it, so
     * calls are few, and large without MQY_PORT_WHOLE_ALLOCATIONS. A full device is MQY_ERROR_OUT_OF_MEMORY,
     * in words that give the size in decimal bytes. Memquay then makes what room it can, and asks again. */
    mqy_result (*allocate)(mqy_port *port, uint64_t size, void **memory);
    /* Frees memory from allocate or allocate_shared, or adopted as MQY_NATIVE_OWNED_MEMORY. No work uses it
     * any more. size is what was asked for; for adopted memory, the allocation may be larger. */
    mqy_result (*deallocate)(mqy_port *port, void *memory, uint64_t size);

    /* ---- Required: streams ---- */

    /* A stream runs its work in order, and as independently of other streams as the driver allows. Each queue
     * has one, and Memquay makes more for staging and migration. */
    mqy_result (*stream_create)(mqy_port *port, const mqy_stream_desc *desc, void **stream);
    /* Memquay's work on it is done. It also gets adopted streams that the caller has handed over. */
    mqy_result (*stream_destroy)(mqy_port *port, void *stream);
    /* Does not wait. MQY_OK when the stream has no work left, else MQY_NOT_READY. Where Memquay's work is
     * done, and the driver cannot tell about the caller's: MQY_ERROR_UNSUPPORTED, which needs no words. */
    mqy_result (*stream_query)(mqy_port *port, void *stream);
    /* Later work on the stream waits for an event that is adopted, or recorded on another stream of the port
     * or of a peer. It may have completed. If this fails for a recorded one, Memquay waits on the host. */
    mqy_result (*stream_wait)(mqy_port *port, void *stream, void *event);

    /* ---- Required: events ---- */

    /* Memquay neither asks about it nor waits for it before it has been recorded. */
    mqy_result (*event_create)(mqy_port *port, void **event);
    /* It and the waits for it have completed. It also gets timed events, and adopted ones that the caller
     * has handed over. */
    mqy_result (*event_destroy)(mqy_port *port, void *event);
    /* From now on the event is not ready, until all work that is on the stream now has completed, and its
     * bytes can be seen by the host and other streams. An event is recorded again, on any stream of its port,
     * only after it and the waits for it have completed. If this fails, Memquay polls stream_query. */
    mqy_result (*event_record)(mqy_port *port, void *event, void *stream);
    /* Does not wait. MQY_NOT_READY, MQY_OK, or the failure of work put on the stream since the record before.
     * Memquay's threads poll it, several at once, so it should be cheap. */
    mqy_result (*event_query)(mqy_port *port, void *event);
    /* Blocks until event_query would not give MQY_NOT_READY. Several threads may wait at once. The outcome
     * is then taken from event_query. */
    mqy_result (*event_wait)(mqy_port *port, void *event);

    /* ---- Required: linear copies ---- */

    /* From the host to the device. Host memory is pinned or pageable, and stays valid until the work has
     * completed. Its bytes are taken in the stream's order; but an adapter that sets MQY_PORT_WRITES_EARLY,
     * or whose read blocks, may take pageable ones during the call. So without MQY_PORT_WRITES_IN_ORDER, it
     * gets none while work of the caller's may be ahead. */
    mqy_result (*write)(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count);
    /* From the device to the host. With pageable memory, it may block until it is done. */
    mqy_result (*read)(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count);
    /* Within the port's memory, and perhaps within one allocation. */
    mqy_result (*copy)(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count);

    /* ---- Optional. An adapter that sets a slot which makes something also sets the one that undoes it ----
     */

    /* With a NULL stream, it fails if the device is lost: a new context then gets a new port. Before each
     * command on a stream that the caller has, it fails if that cannot take work now, as during a graph
     * capture: the command is then refused. Default: MQY_OK. */
    mqy_result (*check)(mqy_port *port, void *stream);
    /* Where kernels find the start of the memory. It is asked often. On an integrated device the host uses
     * that address too. Default: NULL, for memory that has only handles; there are then no device pointers.
     */
    mqy_result (*address)(mqy_port *port, void *memory, void **address);

    /* Makes host memory, of any alignment, fast for transfers. After a failure, or with a NULL pin, the
     * memory counts as pageable. Default: a NULL pin. */
    mqy_result (*pin)(mqy_port *port, void *host, uint64_t size, void **pin);
    /* Undoes a pin or pin_file whose pin was not NULL. No work uses the memory any more. Default: MQY_OK. */
    mqy_result (*unpin)(mqy_port *port, void *host, void *pin);
    /* For drivers that pin only memory of their own. It is aligned to 256 bytes. After any failure, Memquay
     * pins its own pages. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*allocate_pinned)(mqy_port *port, uint64_t size, void **host, void **pin);
    /* Frees that. No work uses it any more. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*deallocate_pinned)(mqy_port *port, void *host, void *pin);

    /* Repeats the pattern over the range. Default: writes the pattern, and doubles it with copies. */
    mqy_result (*fill)(mqy_port *port, void *stream, const mqy_fill_segment *segment);
    /* As write, for the rows alone: the bytes between them are not touched. Default: write, a segment a row.
     */
    mqy_result (*write_rect)(mqy_port *port, void *stream, const mqy_host_rect *rect);
    /* Likewise, as read. Default: read, a segment a row. */
    mqy_result (*read_rect)(mqy_port *port, void *stream, const mqy_host_rect *rect);
    /* Likewise, as copy. The two sides may interleave in one allocation. Default: copy, a segment a row. */
    mqy_result (*copy_rect)(mqy_port *port, void *stream, const mqy_copy_rect *rect);
    /* Converts from a pinned slot into device memory, on the slot's stream, to exactly the bits that file.h
     * gives for mqy_dtype. The slot stays as it is until the work has completed. It may block.
     * Default: converts on the host where the two types differ, then writes. */
    mqy_result (*convert)(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count);

    /* Moves every segment whole from the file to the device, and returns when the bytes have arrived. It is
     * called on a thread of Memquay's, after all work that conflicts has completed. Memquay itself moves what
     * needs no conversion to and from an integrated device's memory. An adapter may keep the default, and
     * hand requests on to it. Default: chooses among staging slots, pin_file and the storage slots. */
    mqy_result (*file_read)(mqy_port *port, mqy_file_request *request);
    /* Likewise, from the device to the file, which it extends as needed. No segment is strided. */
    mqy_result (*file_write)(mqy_port *port, mqy_file_request *request);
    /* As pin, for a read-only mapping of a file that is to be a source for write. It is called only with
     * MQY_PORT_PINS_FILES, and not again once it has failed or given a NULL pin. Default: pin. */
    mqy_result (*pin_file)(mqy_port *port, void *host, uint64_t size, void **pin);

    /* Readies the driver's own file I/O for one transfer. The descriptor has O_DIRECT where the file system
     * allows that, is opened only once, and outlives the handle. After any failure of a storage slot, the
     * file takes another route. Default, for all four: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*storage_open)(mqy_port *port, int descriptor, void **storage);
    /* Frees the handle, whose reads and writes have all returned. It leaves the descriptor open. */
    mqy_result (*storage_close)(mqy_port *port, void *storage);
    /* Reads plain bytes in one run, of any alignment, which have arrived whole when it returns. Several
     * workers call it at once. */
    mqy_result (*storage_read)(mqy_port *port, void *storage, const mqy_file_segment *segment);
    /* Likewise writes them, as whole pages of the file. */
    mqy_result (*storage_write)(mqy_port *port, void *storage, const mqy_file_segment *segment);

    /* With MQY_PORT_WANTS_RANGES: a transfer begins on the calling thread. Ranges may nest. name is static,
     * and the result is ignored. Default: MQY_OK. */
    mqy_result (*range_begin)(mqy_port *port, const char *name, uint64_t bytes);
    /* Ends the calling thread's innermost range. Default: MQY_OK. */
    mqy_result (*range_end)(mqy_port *port);

    /* MQY_OK makes another port of this adapter a peer: the port's streams can copy from its memory, and
     * wait for its events. Each new context asks again, for each direction, and either port may close first.
     * Without a peer, bytes pass through the host. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*connect)(mqy_port *port, mqy_port *peer);
    /* As copy, from the peer's memory into the port's. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*copy_from_peer)(mqy_port *port, void *stream, mqy_port *peer,
                                 const mqy_copy_segment *segments, size_t count);

    /* Makes host memory, aligned to 256 bytes, an integrated device's memory too. After any failure, the
     * device gets a copy. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*import_host)(mqy_port *port, void *host, uint64_t size, void **memory);
    /* Frees that handle, which no work uses any more, and leaves the host's memory as it is.
     * Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*unimport_host)(mqy_port *port, void *memory);
    /* As allocate, for memory whose address the host can use too. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*allocate_shared)(mqy_port *port, uint64_t size, void **memory);
    /* Describes the driver's allocation that an address lies in. It may be any address, so it must not be
     * read. traits arrives zeroed but for struct_size and span, which means pageable, as a failure does,
     * except MQY_ERROR_OUT_OF_MEMORY: that fails the call. Default: leaves it so. */
    mqy_result (*identify)(mqy_port *port, const void *pointer, mqy_pointer_traits *traits);

    /* Checks that the port can use a native object of the caller's; for memory, its first size bytes. A
     * stream may be NULL, for the driver's null stream. *handle arrives as native, and may be replaced for a
     * stream or an event. A failure refuses the caller. Default: MQY_OK, so the object is taken on trust. */
    mqy_result (*adopt)(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle);
    /* Frees a borrowed stream's or event's handle, and leaves the native object alone, which the caller may
     * have destroyed by now. The destroy slots destroy both. Default: MQY_OK. */
    mqy_result (*disown)(mqy_port *port, mqy_native_kind kind, void *handle);
    /* The native object of a stream, or of a recorded event; *native arrives as handle. From then on, as
     * after adopt, the caller's work on the stream is in order with Memquay's. It may be called many times,
     * and while another thread puts work on the stream. Default: MQY_OK. */
    mqy_result (*lend)(mqy_port *port, mqy_native_kind kind, void *handle, void **native);

    /* As event_create, for an event that notes when the device reaches it. It is recorded at most once. If
     * this fails, queues with MQY_QUEUE_PROFILING are refused. Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*event_create_timed)(mqy_port *port, void **event);
    /* That time, on one clock for all of the port's streams. It is asked only after the event has completed.
     * Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*event_time)(mqy_port *port, void *event, uint64_t *nanoseconds);

    /* ---- Optional, for a device with MQY_DEVICE_IMAGES. Default: MQY_ERROR_UNSUPPORTED, or as stated ----
     */

    /* Sets width, height and depth to the limits for images of that type, usage and format. Where the
     * device has none: MQY_ERROR_UNSUPPORTED, which needs no words. */
    mqy_result (*image_limits)(mqy_port *port, mqy_image_info *kind);
    /* It is within those limits, and need not be cleared. The handle is the native image. A full device is
     * MQY_ERROR_OUT_OF_MEMORY. */
    mqy_result (*image_create)(mqy_port *port, const mqy_image_info *info, void **image);
    /* No work uses it, and its textures are gone. info is what image_create was given, and so is NULL for an
     * image that the caller has handed over. */
    mqy_result (*image_destroy)(mqy_port *port, const mqy_image_info *info, void *image);
    /* Checks that the port can use a native image of the caller's, as described. Default: MQY_OK. */
    mqy_result (*image_adopt)(mqy_port *port, const mqy_image_info *info, void *image);
    /* Copies a box of pixels, bit for bit, between an image and another, the port's memory or the host's.
     * Memquay's fills are such copies too. With pageable memory it may block as read does, in either
     * direction. */
    mqy_result (*image_copy)(mqy_port *port, void *stream, const mqy_image_transfer *copy);
    /* Makes what mqy_view_texture gives. The sampling suits the format. Memquay keeps the texture, and so
     * asks for each only once. */
    mqy_result (*texture_create)(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture);
    /* No work uses it any more, and its image still exists. */
    mqy_result (*texture_destroy)(mqy_port *port, uint64_t texture);
    /* Makes what mqy_view_surface gives, once for an image. Default: the image is its own surface. */
    mqy_result (*surface_create)(mqy_port *port, void *image, uint64_t *surface);
    /* As texture_destroy. Default: MQY_OK. */
    mqy_result (*surface_destroy)(mqy_port *port, uint64_t surface);

    /* ---- Optional, since version 1.1 ---- */

    /* With MQY_PORT_CALLS_HOST: calls the function on any thread, as work on the stream. It only copies host
     * memory, so that a small write can follow the caller's work without being held in software.
     * Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*stream_call)(mqy_port *port, void *stream, void (*function)(void *), void *argument);
    /* With MQY_PORT_PAUSES_STREAMS, which serves in place of stream_call: later work on the stream waits for
     * stream_resume. The new event is not ready until the stream has reached the pause. It goes only to
     * event_query, stream_resume and event_destroy, and takes no failure from the next record.
     * Default: MQY_ERROR_UNSUPPORTED. */
    mqy_result (*stream_pause)(mqy_port *port, void *stream, void **event);
    /* Called once for each pause, on any thread, also while another uses the stream. Default: MQY_OK. */
    mqy_result (*stream_resume)(mqy_port *port, void *event);

    /* ---- Optional, since version 1.2, for a device with MQY_DEVICE_PAGING. Sizes and offsets are multiples
     * of the port's page_granule. None waits for the device's work, or spoils a graph capture. Default:
     * MQY_ERROR_UNSUPPORTED ---- */

    /* Reserves addresses, which take no memory, and may be more than the device has. The handle serves every
     * slot as one from allocate does, for any range that is mapped, across pages too. The first page, and
     * those between the rows of a rect, need not be mapped. Without so many addresses:
     * MQY_ERROR_OUT_OF_MEMORY. */
    mqy_result (*addresses_reserve)(mqy_port *port, uint64_t size, void **memory);
    /* Nothing is mapped there any more. */
    mqy_result (*addresses_free)(mqy_port *port, void *memory, uint64_t size);
    /* As allocate, for memory without an address. Memquay pools pages, and maps each at one place at a time.
     */
    mqy_result (*page_create)(mqy_port *port, uint64_t size, void **page);
    /* It is not mapped. It also gets imported pages. The memory of a page that has been exported lasts until
     * no process has a page or a descriptor for it. */
    mqy_result (*page_destroy)(mqy_port *port, void *page, uint64_t size);
    /* Work that is submitted afterwards can use the range. Its bytes may be any, unless the page is imported.
     * Work on the rest of the reservation may be running. */
    mqy_result (*page_map)(mqy_port *port, const mqy_page_mapping *mapping);
    /* Undoes one page_map, whose range no work uses any more. A failure is ignored. */
    mqy_result (*page_unmap)(mqy_port *port, const mqy_page_mapping *mapping);
    /* With MQY_DEVICE_SHARING: gives a new descriptor, with FD_CLOEXEC, that leads to the page's bytes and to
     * no others. The page is mapped as described, and may be being read, but is never written again. It may
     * be exported many times. Without a free descriptor: MQY_ERROR_IO. */
    mqy_result (*page_export)(mqy_port *port, const mqy_page_mapping *mapping, int *descriptor);
    /* Makes a page of such a descriptor, from any process, and leaves the descriptor open. The page keeps no
     * descriptor where the driver allows that. One that is no page, or not of that size, is MQY_ERROR_FORMAT,
     * here or in page_map. */
    mqy_result (*page_import)(mqy_port *port, int descriptor, uint64_t size, void **page);

    /* ---- Optional, since version 1.2 ---- */

    /* As write, read or copy, for a list of blocks. In a reservation, only their own pages need be mapped.
     * Default: those three, a segment a block. */
    mqy_result (*copy_blocks)(mqy_port *port, void *stream, const mqy_block_copy *copy);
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
    /* Words the calling thread's failure, for mqy_last_error. */
    void (*set_error)(const char *format, ...) MQY_PRINTF(1, 2);
    /* Writes one line, if MQY_LOG asks for that level. An MQY_LOG_ERROR line from an attach that succeeds
     * says why a driver's devices are left out, and a user who then gets no GPU is shown it whatever MQY_LOG
     * is. */
    void (*log)(mqy_log_level level, const char *format, ...) MQY_PRINTF(2, 3);
    /* The value of a numeric or boolean setting, by its MQY_* name. It knows only Memquay's own, and
     * gives MQY_ERROR_NOT_FOUND for others. */
    mqy_result (*setting)(const char *name, uint64_t *value);
    /* Runs a pipeline to its end, on the workers and the port's slots, and returns the first failure of
     * a step or its work. For file_read and file_write. */
    mqy_result (*run_pipeline)(mqy_port *port, const mqy_pipeline *pipeline);
} mqy_services;

/* The version fields keep their places in every major version. */
typedef struct mqy_adapter {
    size_t struct_size;
    uint32_t major, minor;
    const char *name; /* lower case, as selectors spell it */
    /* Finds the driver, sets slots in the table, and leaves none NULL. On failure the adapter is
     * skipped, for that reason. MQY_ERROR_NOT_FOUND means that the driver or the device is absent, which is
     * ordinary. Any other failure means that the driver is installed but broken, or too old: give the
     * driver's own words, since the user is told. After MQY_ERROR_OUT_OF_MEMORY from it, a later listing
     * calls it again; after that from device_count or device_describe, it calls those two again. Adapters of
     * version 1.0 are spared both. */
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
