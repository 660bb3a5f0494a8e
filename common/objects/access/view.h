/* Views: ranges that the caller's own kernels are using. */
#ifndef MEMQUAY_OBJECTS_ACCESS_VIEW_H
#define MEMQUAY_OBJECTS_ACCESS_VIEW_H

#include "objects/buffer.h"
#include "planner/open_range.h"

struct mqy_view {
    mqy_location location;
    void *address;
    bool is_image; /* then its memory is a native_image */
    bool is_empty, discarded;
    bool is_ending;   /* it is in the list of a call that ends views */
    mqy_queue *queue; /* with a reference; NULL for a launch's view, which ends by itself */
    /* A stager's view has this in place of a range. It gives the bytes back, behind that command. */
    void (*close_behind)(mqy_view *self, command *closing);
};

/* Any other that the caller ends. */
typedef struct range_view {
    mqy_view view;
    open_range range;
} range_view;

static inline open_range *range_of_view(mqy_view *view)
{
    return view->close_behind ? NULL : &((range_view *)view)->range;
}

/* It records no use. The view may be NULL, and a stager's has been closed. */
void view_destroy(mqy_view *view);

/* The uses of one call's views. Most calls have few, and allocate nothing for them. */
typedef struct view_uses {
    buffer_use *items;
    size_t count;
    buffer_use few[8];
} view_uses;

/* Clear it whatever the result. */
static inline mqy_result view_uses_init(view_uses *self, size_t capacity)
{
    self->count = 0;
    self->items = capacity <= COUNT_OF(self->few) ? self->few : calloc(capacity, sizeof *self->items);
    return self->items ? MQY_OK : FAIL_NO_MEMORY("the views");
}

static inline void view_uses_clear(view_uses *self)
{
    if (self->items != self->few)
        free(self->items);
}

/* Starts a view from the index-th of the caller's descriptors. Its use is put behind the others, and counts
 * unless it is empty. */
mqy_result view_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *descs, size_t index,
                         mqy_view *view, view_uses *uses);
/* Once its use has been prepared. */
mqy_result view_find_address(mqy_port *port, mqy_view *view);

#endif
