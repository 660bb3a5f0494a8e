#include "transfer/defaults/table.h"

#include "queue/port.h"
#include "transfer/defaults/shapes.h"
#include "transfer/files/routes.h"
#include "transfer/host_convert.h"

/* The defaults that do nothing, or refuse, leave most of their parameters alone. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static mqy_result lacks(const char *feature)
{
    return FAIL(MQY_ERROR_UNSUPPORTED, "the device has no %s", feature);
}

static mqy_result default_check(mqy_port *port, void *stream)
{
    return MQY_OK;
}

static mqy_result default_address(mqy_port *port, void *memory, void **address)
{
    *address = NULL;
    return MQY_OK;
}

static mqy_result default_pin(mqy_port *port, void *host, uint64_t size, void **pin)
{
    *pin = NULL;
    return MQY_OK;
}

static mqy_result default_unpin(mqy_port *port, void *host, void *pin)
{
    return MQY_OK;
}

static mqy_result default_allocate_pinned(mqy_port *port, uint64_t size, void **host, void **pin)
{
    return lacks("pinned memory of its own");
}

static mqy_result default_deallocate_pinned(mqy_port *port, void *host, void *pin)
{
    return lacks("pinned memory of its own");
}

static mqy_result default_connect(mqy_port *port, mqy_port *peer)
{
    return lacks("peers");
}

static mqy_result default_copy_from_peer(mqy_port *port, void *stream, mqy_port *peer,
                                         const mqy_copy_segment *segments, size_t count)
{
    return lacks("peers");
}

static mqy_result default_import_host(mqy_port *port, void *host, uint64_t size, void **memory)
{
    return lacks("import of host memory");
}

static mqy_result default_unimport_host(mqy_port *port, void *memory)
{
    return lacks("import of host memory");
}

static mqy_result default_allocate_shared(mqy_port *port, uint64_t size, void **memory)
{
    return lacks("shared memory");
}

static mqy_result default_identify(mqy_port *port, const void *pointer, mqy_pointer_traits *traits)
{
    return MQY_OK;
}

static mqy_result default_adopt(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size,
                                void **handle)
{
    return MQY_OK;
}

static mqy_result default_disown(mqy_port *port, mqy_native_kind kind, void *handle)
{
    return MQY_OK;
}

static mqy_result default_lend(mqy_port *port, mqy_native_kind kind, void *handle, void **native)
{
    return MQY_OK;
}

static mqy_result default_event_create_timed(mqy_port *port, void **event)
{
    return lacks("timestamps");
}

static mqy_result default_event_time(mqy_port *port, void *event, uint64_t *nanoseconds)
{
    return lacks("timestamps");
}

static mqy_result default_image_limits(mqy_port *port, mqy_image_info *kind)
{
    return lacks("images");
}

static mqy_result default_image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    return lacks("images");
}

static mqy_result default_image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    return lacks("images");
}

static mqy_result default_image_adopt(mqy_port *port, const mqy_image_info *info, void *image)
{
    return MQY_OK;
}

static mqy_result default_image_copy(mqy_port *port, void *stream, const mqy_image_transfer *copy)
{
    return lacks("images");
}

static mqy_result default_texture_create(mqy_port *port, const mqy_image_info *info, void *image,
                                         const mqy_sampling *sampling, uint64_t *texture)
{
    return lacks("textures");
}

static mqy_result default_texture_destroy(mqy_port *port, uint64_t texture)
{
    return lacks("textures");
}

static mqy_result default_surface_create(mqy_port *port, void *image, uint64_t *surface)
{
    *surface = (uintptr_t)image;
    return MQY_OK;
}

static mqy_result default_surface_destroy(mqy_port *port, uint64_t surface)
{
    return MQY_OK;
}

static mqy_result default_stream_call(mqy_port *port, void *stream, void (*function)(void *), void *argument)
{
    return lacks("host functions on its streams");
}

static mqy_result default_stream_pause(mqy_port *port, void *stream, void **event)
{
    return lacks("a way to pause its streams");
}

static mqy_result default_stream_resume(mqy_port *port, void *event)
{
    return MQY_OK;
}

static mqy_result default_paging_make(mqy_port *port, uint64_t size, void **memory)
{
    return lacks("paging");
}

static mqy_result default_paging_free(mqy_port *port, void *memory, uint64_t size)
{
    return lacks("paging");
}

static mqy_result default_page_map(mqy_port *port, const mqy_page_mapping *mapping)
{
    return lacks("paging");
}

static mqy_result default_page_export(mqy_port *port, const mqy_page_mapping *mapping, int *descriptor)
{
    return lacks("sharing between processes");
}

static mqy_result default_page_import(mqy_port *port, int descriptor, uint64_t size, void **page)
{
    return lacks("sharing between processes");
}

static mqy_result default_storage_open(mqy_port *port, int descriptor, void **storage)
{
    return lacks("file I/O of its own");
}

static mqy_result default_storage_close(mqy_port *port, void *storage)
{
    return lacks("file I/O of its own");
}

static mqy_result default_storage_move(mqy_port *port, void *storage, const mqy_file_segment *segment)
{
    return lacks("file I/O of its own");
}

static mqy_result default_range_begin(mqy_port *port, const char *name, uint64_t bytes)
{
    return MQY_OK;
}

static mqy_result default_range_end(mqy_port *port)
{
    return MQY_OK;
}

/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static mqy_result default_pin_file(mqy_port *port, void *host, uint64_t size, void **pin)
{
    return PORT_CALL(pin, port, host, size, pin);
}

const mqy_adapter_table default_table = {
    .struct_size = sizeof(mqy_adapter_table),
    .check = default_check,
    .address = default_address,
    .pin = default_pin,
    .unpin = default_unpin,
    .allocate_pinned = default_allocate_pinned,
    .deallocate_pinned = default_deallocate_pinned,
    .fill = default_fill,
    .write_rect = default_write_rect,
    .read_rect = default_read_rect,
    .copy_rect = default_copy_rect,
    .copy_blocks = default_copy_blocks,
    .convert = host_convert,
    .file_read = file_route_choose,
    .file_write = file_route_choose,
    .pin_file = default_pin_file,
    .storage_open = default_storage_open,
    .storage_close = default_storage_close,
    .storage_read = default_storage_move,
    .storage_write = default_storage_move,
    .range_begin = default_range_begin,
    .range_end = default_range_end,
    .connect = default_connect,
    .copy_from_peer = default_copy_from_peer,
    .import_host = default_import_host,
    .unimport_host = default_unimport_host,
    .allocate_shared = default_allocate_shared,
    .identify = default_identify,
    .adopt = default_adopt,
    .disown = default_disown,
    .lend = default_lend,
    .event_create_timed = default_event_create_timed,
    .event_time = default_event_time,
    .image_limits = default_image_limits,
    .image_create = default_image_create,
    .image_destroy = default_image_destroy,
    .image_adopt = default_image_adopt,
    .image_copy = default_image_copy,
    .texture_create = default_texture_create,
    .texture_destroy = default_texture_destroy,
    .surface_create = default_surface_create,
    .surface_destroy = default_surface_destroy,
    .stream_call = default_stream_call,
    .stream_pause = default_stream_pause,
    .stream_resume = default_stream_resume,
    .addresses_reserve = default_paging_make,
    .addresses_free = default_paging_free,
    .page_create = default_paging_make,
    .page_destroy = default_paging_free,
    .page_map = default_page_map,
    .page_unmap = default_page_map,
    .page_export = default_page_export,
    .page_import = default_page_import,
};
