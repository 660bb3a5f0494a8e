/* Views: ranges that the caller's own kernels are using. */
#ifndef MEMQUAY_OBJECTS_ACCESS_VIEW_H
#define MEMQUAY_OBJECTS_ACCESS_VIEW_H

#include "objects/buffer.h"
#include "planner/open_range.h"

struct mqy_view {
    open_range range; /* a launch's views use only its member use */
    mqy_location location;
    bool is_image; /* then its memory is a native_image */
    bool discarded;
    void *address;
    mqy_result (*end)(mqy_view *self); /* for a stager's view, which has no range; else NULL */
};

/* Reads the index-th of the caller's descriptors into a zeroed view. If the view is not empty, its use is
 * also added to uses. */
mqy_result view_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *descs, size_t index,
                         mqy_view *view, buffer_use *uses, size_t *use_count);
/* Once its use has been prepared. */
mqy_result view_find_address(mqy_port *port, mqy_view *view);

#endif
