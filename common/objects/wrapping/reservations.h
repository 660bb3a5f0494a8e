/* The memory that is wrapped, in all contexts. Two objects over the same bytes would each keep copies that
 * the other's writes leave stale. */
#ifndef MEMQUAY_OBJECTS_WRAPPING_RESERVATIONS_H
#define MEMQUAY_OBJECTS_WRAPPING_RESERVATIONS_H

#include "base/object.h"

typedef struct wrapped_range {
    const void *adapter, *handle; /* NULL where the bytes have addresses */
    uint64_t begin, end;          /* not empty */
} wrapped_range;

/* MQY_ERROR_BUSY if any of it is reserved. It lasts until the object's release. */
mqy_result reservation_create(const char *label, wrapped_range range, object **created);
/* Its root has been released. Others then wait a while for it, in place of being refused. */
void reservation_note_ending(object *self);

#endif
