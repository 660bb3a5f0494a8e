/* The validation layer's table: each call's roles in calls.h, as steps of a checked call. */
#include "api/layers.h"
#include "api/validation/call.h"
#include "api/validation/reports.h"

#define TABLE_PREFIX checked_

static const mqy_api *inner;

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KIND_OF(handle) _Generic((handle), \
    mqy_context *: HANDLE_CONTEXT, \
    mqy_queue *: HANDLE_QUEUE, const mqy_queue *: HANDLE_QUEUE, \
    mqy_queue_pool *: HANDLE_QUEUE_POOL, \
    mqy_event *: HANDLE_EVENT, \
    mqy_buffer *: HANDLE_BUFFER, const mqy_buffer *: HANDLE_BUFFER, \
    mqy_image *: HANDLE_IMAGE, const mqy_image *: HANDLE_IMAGE, \
    mqy_view *: HANDLE_VIEW, const mqy_view *: HANDLE_VIEW, \
    mqy_file *: HANDLE_FILE, \
    mqy_stager *: HANDLE_STAGER, \
    mqy_device *: HANDLE_DEVICE, const mqy_device *: HANDLE_DEVICE)

#define IN(handle) handle = call_takes(&self, handle, KIND_OF(handle), #handle);
#define OUT(place) call_makes(&self, (void **)place, 1, KIND_OF(*place));
#define OUT_VIEWS(places, count) call_makes(&self, (void **)places, count, HANDLE_VIEW);
#define CLEARS(place) if (place) *place = NULL;
#define NAMED(text) self.name_given = text;
#define MAPS(handle, address) call_maps(&self, handle, address); IN(handle)
#define UNMAPS(handle, address) self.mapped = address ? handle : NULL; IN(handle)
#define ENDS(view) view = call_ends(&self, view);
#define ENDS_VIEWS(views, count) views = call_ends_views(&self, views, count);
#define LAUNCHES(function, user, view_count) call_launches(&self, &function, &user, view_count);
#define WITH_DEVICES(desc) call_takes_context_desc(&self, desc);
#define WITH_DEVICE(desc) call_takes_wrap_desc(&self, desc);
#define WITH_SOURCE(desc) desc = _Generic((desc), \
    const mqy_buffer_desc *: call_takes_buffer_desc, const mqy_image_desc *: call_takes_image_desc)(&self, desc);
#define WITH_VIEWS(descs, count) descs = call_takes_views(&self, descs, count);
#define WITH_SEGMENTS(segments, count) segments = call_takes_segments(&self, segments, count);
#define WITH_TRANSFER(desc) desc = call_takes_transfer(&self, desc);

#define CHECK_CALL(name, parameters, arguments, roles) \
    static mqy_result checked_##name parameters \
    { \
        checked_call self = call_begin("mqy_" #name); \
        roles \
        return call_end(&self, self.result == MQY_OK ? inner->name arguments : self.result); \
    }
/* A bad handle gets the answer that NULL has. */
#define CHECK_GETTER(result, name, type, handle) \
    static result checked_##name(type handle) \
    { \
        checked_call self = call_begin("mqy_" #name); \
        IN(handle) \
        return inner->name(handle); \
    }
#define CHECK_COUNT(type, verb, change) \
    static void checked_##type##_##verb(mqy_##type *handle) \
    { \
        inner->type##_##verb(call_counts("mqy_" #type "_" #verb, handle, KIND_OF(handle), change)); \
    }
#define CHECK_COUNTED(type) CHECK_COUNT(type, retain, 1) CHECK_COUNT(type, release, -1)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

EACH_CALL(CHECK_CALL)
EACH_GETTER(CHECK_GETTER)
EACH_COUNTED(CHECK_COUNTED)

const mqy_api *validation_wrap(const mqy_api *next)
{
    static const mqy_api table = {LAYERED_MEMBERS};
    inner = next;
    report_leaks_at_exit();
    return &table;
}
