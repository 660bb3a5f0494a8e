/* Its failures keep to the contract in adapter.h. A call that makes or starts something is refused, and has
 * no effect, unless the controls say so. One that destroys does so, and then complains. A query or a wait
 * fails only once the work is over, since Memquay then reuses that work's memory. */
#include "failing.h"

#include "adapter_support/slot_list.h"
#include "base/support.h"

#include <pthread.h>
#include <stdlib.h>

MQY_API failing_controls failing;

static const mqy_services *services;
static mqy_adapter_table defaults;

/* ---- The streams that have dropped work since their last event, and the events that show it ---- */

static pthread_mutex_t doomed_lock = PTHREAD_MUTEX_INITIALIZER;
static const void *doomed[4096];
static size_t doomed_count;

/* Returns whether it was doomed before. */
static bool set_doomed(const void *handle, bool is_doomed)
{
    pthread_mutex_lock(&doomed_lock);
    size_t index = 0;
    while (index < doomed_count && doomed[index] != handle)
        index++;
    bool was_doomed = index < doomed_count;
    if (index == COUNT_OF(doomed))
        abort();
    if (is_doomed && !was_doomed)
        doomed[doomed_count++] = handle;
    else if (was_doomed && !is_doomed)
        doomed[index] = doomed[--doomed_count];
    pthread_mutex_unlock(&doomed_lock);
    return was_doomed;
}

static bool is_doomed(const void *handle)
{
    pthread_mutex_lock(&doomed_lock);
    bool found = false;
    for (size_t i = 0; i < doomed_count; i++)
        found |= doomed[i] == handle;
    pthread_mutex_unlock(&doomed_lock);
    return found;
}

/* ---- The kinds of slot ---- */

static mqy_result ask(const mqy_port *port, const char *slot)
{
    mqy_result result = failing.result_of(port, slot);
    if (result != MQY_OK)
        services->set_error(PLANTED_WORDS " in %s", slot);
    return result;
}

/* Each takes the slot's parameters after the port, and then the same as arguments. */
#define LIST(...) __VA_ARGS__

#define MAKES(slot, kind, amount, parameters, arguments)           \
    static mqy_result wrap_##slot(mqy_port *port, LIST parameters) \
    {                                                              \
        TRY(ask(port, #slot));                                     \
        TRY(failing.inner.slot(port, LIST arguments));             \
        failing.live[kind] += (amount);                            \
        return MQY_OK;                                             \
    }

#define PLAIN(slot, parameters, arguments) MAKES(slot, RESOURCE_PORT, 0, parameters, arguments)

#define DESTROYS(slot, kind, amount, parameters, arguments)        \
    static mqy_result wrap_##slot(mqy_port *port, LIST parameters) \
    {                                                              \
        failing.live[kind] -= (amount);                            \
        TRY(failing.inner.slot(port, LIST arguments));             \
        return ask(port, #slot);                                   \
    }

#define WORKS(slot, stream, parameters, arguments)                 \
    static mqy_result wrap_##slot(mqy_port *port, LIST parameters) \
    {                                                              \
        mqy_result result = ask(port, #slot);                      \
        if (result != MQY_OK && failing.works_before_failing)      \
            TRY(failing.inner.slot(port, LIST arguments));         \
        TRY(result);                                               \
        if (!failing.drops(#slot))                                 \
            return failing.inner.slot(port, LIST arguments);       \
        set_doomed(stream, true);                                  \
        return MQY_OK;                                             \
    }

/* clang-format off */
MAKES(allocate, RESOURCE_MEMORY, 1, (uint64_t size, void **memory), (size, memory))
MAKES(allocate_shared, RESOURCE_MEMORY, 1, (uint64_t size, void **memory), (size, memory))
MAKES(allocate_pinned, RESOURCE_MEMORY, 1, (uint64_t size, void **host, void **pin), (size, host, pin))
MAKES(import_host, RESOURCE_MEMORY, 1, (void *host, uint64_t size, void **memory), (host, size, memory))
MAKES(adopt, RESOURCE_MEMORY, kind == MQY_NATIVE_OWNED_MEMORY,
      (mqy_native_kind kind, void *native, uint64_t size, void **handle), (kind, native, size, handle))
MAKES(stream_create, RESOURCE_STREAM, 1, (const mqy_stream_desc *desc, void **stream), (desc, stream))
MAKES(event_create, RESOURCE_EVENT, 1, (void **event), (event))
MAKES(event_create_timed, RESOURCE_EVENT, 1, (void **event), (event))
MAKES(stream_pause, RESOURCE_EVENT, 1, (void *stream, void **event), (stream, event))
MAKES(pin, RESOURCE_PIN, *pin != NULL, (void *host, uint64_t size, void **pin), (host, size, pin))
/* The default calls pin, which counts it. */
MAKES(pin_file, RESOURCE_PIN, *pin && failing.inner.pin_file != defaults.pin_file,
      (void *host, uint64_t size, void **pin), (host, size, pin))
MAKES(storage_open, RESOURCE_STORAGE, 1, (int descriptor, void **storage), (descriptor, storage))
MAKES(image_create, RESOURCE_IMAGE, 1, (const mqy_image_info *info, void **image), (info, image))
MAKES(texture_create, RESOURCE_TEXTURE, 1,
      (const mqy_image_info *info, void *image, const mqy_sampling *sampling, uint64_t *texture),
      (info, image, sampling, texture))
MAKES(surface_create, RESOURCE_TEXTURE, 1, (void *image, uint64_t *surface), (image, surface))
MAKES(addresses_reserve, RESOURCE_RESERVATION, 1, (uint64_t size, void **memory), (size, memory))
MAKES(page_create, RESOURCE_PAGE, 1, (uint64_t size, void **page), (size, page))
MAKES(page_import, RESOURCE_PAGE, 1, (int descriptor, uint64_t size, void **page), (descriptor, size, page))
MAKES(page_map, RESOURCE_MAPPING, 1, (const mqy_page_mapping *mapping), (mapping))

DESTROYS(deallocate, RESOURCE_MEMORY, 1, (void *memory, uint64_t size), (memory, size))
DESTROYS(deallocate_pinned, RESOURCE_MEMORY, 1, (void *host, void *pin), (host, pin))
DESTROYS(unimport_host, RESOURCE_MEMORY, 1, (void *memory), (memory))
DESTROYS(disown, RESOURCE_STREAM, 0, (mqy_native_kind kind, void *handle), (kind, handle))
DESTROYS(stream_resume, RESOURCE_EVENT, 0, (void *event), (event))
DESTROYS(unpin, RESOURCE_PIN, 1, (void *host, void *pin), (host, pin))
DESTROYS(storage_close, RESOURCE_STORAGE, 1, (void *storage), (storage))
DESTROYS(image_destroy, RESOURCE_IMAGE, info != NULL, (const mqy_image_info *info, void *image), (info, image))
DESTROYS(texture_destroy, RESOURCE_TEXTURE, 1, (uint64_t texture), (texture))
DESTROYS(surface_destroy, RESOURCE_TEXTURE, 1, (uint64_t surface), (surface))
DESTROYS(addresses_free, RESOURCE_RESERVATION, 1, (void *memory, uint64_t size), (memory, size))
DESTROYS(page_destroy, RESOURCE_PAGE, 1, (void *page, uint64_t size), (page, size))
DESTROYS(page_unmap, RESOURCE_MAPPING, 1, (const mqy_page_mapping *mapping), (mapping))

WORKS(write, stream, (void *stream, const mqy_host_segment *list, size_t count), (stream, list, count))
WORKS(read, stream, (void *stream, const mqy_host_segment *list, size_t count), (stream, list, count))
WORKS(copy, stream, (void *stream, const mqy_copy_segment *list, size_t count), (stream, list, count))
WORKS(fill, stream, (void *stream, const mqy_fill_segment *segment), (stream, segment))
WORKS(write_rect, stream, (void *stream, const mqy_host_rect *rect), (stream, rect))
WORKS(read_rect, stream, (void *stream, const mqy_host_rect *rect), (stream, rect))
WORKS(copy_rect, stream, (void *stream, const mqy_copy_rect *rect), (stream, rect))
WORKS(copy_blocks, stream, (void *stream, const mqy_block_copy *copy), (stream, copy))
WORKS(stream_call, stream, (void *stream, void (*function)(void *), void *argument), (stream, function, argument))
WORKS(image_copy, stream, (void *stream, const mqy_image_transfer *copy), (stream, copy))
WORKS(convert, slot->stream, (const mqy_slot *slot, const mqy_convert_segment *list, size_t count),
      (slot, list, count))

PLAIN(stream_wait, (void *stream, void *event), (stream, event))
PLAIN(check, (void *stream), (stream))
PLAIN(address, (void *memory, void **address), (memory, address))
PLAIN(file_read, (mqy_file_request *request), (request))
PLAIN(file_write, (mqy_file_request *request), (request))
PLAIN(storage_read, (void *storage, const mqy_file_segment *segment), (storage, segment))
PLAIN(storage_write, (void *storage, const mqy_file_segment *segment), (storage, segment))
PLAIN(range_begin, (const char *name, uint64_t bytes), (name, bytes))

PLAIN(connect, (mqy_port *peer), (peer))
PLAIN(identify, (const void *pointer, mqy_pointer_traits *traits), (pointer, traits))
PLAIN(lend, (mqy_native_kind kind, void *handle, void **native), (kind, handle, native))
PLAIN(event_time, (void *event, uint64_t *nanoseconds), (event, nanoseconds))
PLAIN(page_export, (const mqy_page_mapping *mapping, int *descriptor), (mapping, descriptor))
PLAIN(image_limits, (mqy_image_info *kind), (kind))
PLAIN(image_adopt, (const mqy_image_info *info, void *image), (info, image))

/* ---- The slots that are like no other ---- */

static mqy_result wrap_device_count(uint32_t *count)
/* clang-format on */
{
    TRY(ask(NULL, "device_count"));
    return failing.inner.device_count(count);
}

static mqy_result wrap_device_describe(uint32_t index, mqy_device_traits *traits)
{
    TRY(ask(NULL, "device_describe"));
    return failing.inner.device_describe(index, traits);
}

static mqy_result wrap_open(mqy_port *port)
{
    TRY(ask(port, "open"));
    TRY(failing.inner.open(port));
    port->flags = (port->flags | failing.added_port_flags) & ~failing.removed_port_flags;
    failing.live[RESOURCE_PORT]++;
    return MQY_OK;
}

static mqy_result wrap_close(mqy_port *port)
{
    mqy_result result = failing.inner.close(port);
    if (result == MQY_OK)
        result = ask(port, "close");
    failing.live[RESOURCE_PORT]--; /* last, since a test may go on at once */
    return result;
}

static mqy_result wrap_range_end(mqy_port *port)
{
    TRY(failing.inner.range_end(port));
    return ask(port, "range_end");
}

static mqy_result wrap_stream_destroy(mqy_port *port, void *stream)
{
    set_doomed(stream, false);
    failing.live[RESOURCE_STREAM]--;
    TRY(failing.inner.stream_destroy(port, stream));
    return ask(port, "stream_destroy");
}

static mqy_result wrap_stream_query(mqy_port *port, void *stream)
{
    TRY(failing.inner.stream_query(port, stream));
    return ask(port, "stream_query");
}

static mqy_result wrap_event_destroy(mqy_port *port, void *event)
{
    set_doomed(event, false);
    failing.live[RESOURCE_EVENT]--;
    TRY(failing.inner.event_destroy(port, event));
    return ask(port, "event_destroy");
}

static mqy_result wrap_event_record(mqy_port *port, void *event, void *stream)
{
    TRY(ask(port, "event_record"));
    TRY(failing.inner.event_record(port, event, stream));
    set_doomed(event, set_doomed(stream, false));
    return MQY_OK;
}

static mqy_result wrap_event_query(mqy_port *port, void *event)
{
    TRY(failing.inner.event_query(port, event));
    if (!is_doomed(event))
        return ask(port, "event_query");
    services->set_error(PLANTED_WORDS " in the work before an event");
    return MQY_ERROR_DRIVER;
}

static mqy_result wrap_event_wait(mqy_port *port, void *event)
{
    TRY(failing.inner.event_wait(port, event));
    return ask(port, "event_wait");
}

static mqy_result wrap_copy_from_peer(mqy_port *port, void *stream, mqy_port *peer,
                                      const mqy_copy_segment *list, size_t count)
{
    TRY(ask(port, "copy_from_peer"));
    TRY(ask(peer, "copy_from_peer"));
    if (!failing.drops("copy_from_peer"))
        return failing.inner.copy_from_peer(port, stream, peer, list, count);
    set_doomed(stream, true);
    return MQY_OK;
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    if (!failing.wrapped) {
        services->set_error("it has been given no adapter to wrap");
        return MQY_ERROR_NOT_FOUND;
    }
    defaults = *table;
    TRY(failing.wrapped->attach(table, offered));
    failing.inner = *table;
#define REPLACE(slot) table->slot = wrap_##slot;
    EACH_SLOT(REPLACE)
#undef REPLACE
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("failing", attach)
