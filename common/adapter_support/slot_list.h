/* The names of the adapter table's slots, for code that treats them all alike. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_SLOT_LIST_H
#define MEMQUAY_ADAPTER_SUPPORT_SLOT_LIST_H

#include <memquay/adapter.h>

/* clang-format off */
#define EACH_SLOT(X) \
    X(device_count) X(device_describe) X(open) X(close) X(allocate) X(deallocate) X(stream_create) \
    X(stream_destroy) X(stream_query) X(stream_wait) X(event_create) X(event_destroy) X(event_record) \
    X(event_query) X(event_wait) X(write) X(read) X(copy) X(check) X(address) X(pin) X(unpin) X(fill) \
    X(write_rect) X(read_rect) X(copy_rect) X(convert) X(file_read) X(file_write) X(pin_file) X(storage_open) \
    X(storage_close) X(storage_read) X(storage_write) X(range_begin) X(range_end) X(connect) X(copy_from_peer) \
    X(import_host) X(unimport_host) X(allocate_shared) X(identify) X(adopt) X(disown) X(lend) \
    X(allocate_pinned) X(deallocate_pinned) X(event_create_timed) X(event_time) X(image_limits) X(image_create) \
    X(image_destroy) X(image_adopt) X(image_copy) X(texture_create) X(texture_destroy) X(surface_create) \
    X(surface_destroy) X(stream_call) X(stream_pause) X(stream_resume) X(addresses_reserve) X(addresses_free) \
    X(page_create) X(page_destroy) X(page_map) X(page_unmap) X(page_export) X(page_import) X(copy_blocks)
/* clang-format on */

#define SIZE_OF_SLOT(slot) sizeof((mqy_adapter_table *)0)->slot + /* NOLINT(bugprone-macro-parentheses) */
_Static_assert(EACH_SLOT(SIZE_OF_SLOT) sizeof(size_t) == sizeof(mqy_adapter_table),
               "every slot must be listed");
#undef SIZE_OF_SLOT

#endif
