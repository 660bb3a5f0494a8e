/* One call, while the validation layer checks its arguments. Each step returns what the library is to be
 * given in place of its argument, and does nothing once an earlier one has failed. What it cannot check, such
 * as a NULL, it leaves for the library to refuse. */
#ifndef MEMQUAY_API_VALIDATION_CALL_H
#define MEMQUAY_API_VALIDATION_CALL_H

#include "api/validation/handles.h"

#include <memquay/memquay.h>

typedef struct checked_call {
    const char *name;
    mqy_result result;
    const void *context; /* of its handles so far */
    const char *name_given;

    void **made; /* where the library puts new objects */
    size_t made_count;
    handle_record *records; /* one for each, linked by next_by_handle */
    const void *mapped, *ended;
    mqy_view *const *ended_views; /* in place of ended, for a call that ends several */
    size_t ended_count;
    void *const *mapped_at; /* for a map; else NULL */
    struct checked_launch *launch;

    /* Copies of the caller's descriptors, with the library's own objects in them. */
    void *array;
    mqy_source source;
    union {
        mqy_buffer_desc buffer;
        mqy_image_desc image;
        mqy_file_transfer_desc transfer;
    } desc;
} checked_call;

checked_call call_begin(const char *name);
/* result is the library's, or self->result if that was not called. Returns it. */
mqy_result call_end(checked_call *self, mqy_result result);

/* ---- Handles, in call.c ---- */

void *call_takes(checked_call *self, const void *handle, handle_kind kind, const char *argument);
void call_makes(checked_call *self, void **objects, size_t count, handle_kind kind);
void call_maps(checked_call *self, const void *handle, void **address);
/* change is 1 for a retain, and -1 for a release. NULL if there is nothing to pass on. */
void *call_counts(const char *name, const void *handle, handle_kind kind, int change);
void *call_ends(checked_call *self, const mqy_view *view);
mqy_view *const *call_ends_views(checked_call *self, mqy_view *const *views, size_t count);
/* Wraps the function, so that its views are handles too. */
void call_launches(checked_call *self, mqy_launch_function **function, void **user, size_t view_count);

/* ---- Descriptors that hold handles, in descriptors.c ---- */

void call_takes_context_desc(checked_call *self, const mqy_context_desc *desc);
void call_takes_wrap_desc(checked_call *self, const mqy_wrap_desc *desc);
const void *call_takes_buffer_desc(checked_call *self, const void *desc);
const void *call_takes_image_desc(checked_call *self, const void *desc);
const mqy_view_desc *call_takes_views(checked_call *self, const mqy_view_desc *descs, size_t count);
const mqy_segment *call_takes_segments(checked_call *self, const mqy_segment *segments, size_t count);
const mqy_file_transfer_desc *call_takes_transfer(checked_call *self, const mqy_file_transfer_desc *desc);

#endif
