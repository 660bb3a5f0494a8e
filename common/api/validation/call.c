#include "api/validation/call.h"

#include "api/validation/reports.h"
#include "base/log.h"
#include "base/process.h"
#include "loader.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct checked_launch {
    mqy_launch_function *function;
    void *user;
    handle_record *records; /* as in checked_call */
    const mqy_view *views[];
} checked_launch;

static void report(checked_call *self, const char *argument)
{
    self->result = FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s: %s", self->name, argument, mqy_last_error());
    log_always(FINDING, "%s", mqy_last_error());
}

static void free_records(handle_record *list)
{
    while (list) {
        handle_record *next = list->next_by_handle;
        free(list);
        list = next;
    }
}

/* They are made before the call, since what it has done could not be undone. */
static handle_record *create_records(checked_call *self, size_t count, handle_kind kind)
{
    handle_record model = {.kind = kind, .maker = self->name};
    backtrace(model.frames, KEPT_FRAMES);
    handle_record *list = NULL;
    for (size_t i = 0; i < count && self->result == MQY_OK; i++) {
        handle_record *record = malloc(sizeof *record);
        if (record) {
            *record = model;
            record->next_by_handle = list;
            list = record;
        } else {
            self->result = FAIL_NO_MEMORY("the validation layer");
        }
    }
    return list;
}

static void *add_first_of(handle_record **list, const void *object)
{
    handle_record *record = *list;
    *list = record->next_by_handle;
    record->next_by_handle = NULL;
    record->object = (void *)object;
    return handle_add(record);
}

static void forget_view(const void *view)
{
    handle_target target;
    handle_record *record;
    if (handle_count(view, HANDLE_VIEW, -1, &target, &record) == MQY_OK && !process_is_usable())
        process_abandon(target.object); /* the record was the last to point to it */
    free(record);
}

/* ---- Before the library's call ---- */

/* In a forked child, the records' lock may be held for good. */
checked_call call_begin(const char *name)
{
    return (checked_call){name, .result = process_is_forked() ? process_check() : MQY_OK};
}

static mqy_result find_target(const checked_call *self, const void *handle, handle_kind kind,
                              handle_target *target)
{
    if (kind == HANDLE_DEVICE) {
        *target = (handle_target){(void *)handle, .context = self->context};
        return loader_has_device(handle)
                   ? MQY_OK
                   : FAIL(MQY_ERROR_INVALID_ARGUMENT, "%p is foreign: Memquay has no such device", handle);
    }
    TRY(handle_find(handle, kind, target));
    if (self->context && self->context != target->context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "the %s %p%s belongs to another context",
                    handle_kind_name(kind), handle, target->name.text);
    return MQY_OK;
}

void *call_takes(checked_call *self, const void *handle, handle_kind kind, const char *argument)
{
    handle_target target;
    if (!handle || self->result != MQY_OK)
        return NULL;
    if (find_target(self, handle, kind, &target) != MQY_OK) {
        report(self, argument);
        return NULL;
    }
    self->context = target.context;
    return target.object;
}

void call_makes(checked_call *self, void **objects, size_t count, handle_kind kind)
{
    if (!objects)
        return;
    memset(objects, 0, count * sizeof *objects);
    self->made = objects;
    self->made_count = count;
    if (self->result == MQY_OK)
        self->records = create_records(self, count, kind);
}

void call_maps(checked_call *self, const void *handle, void **address)
{
    if (!address)
        return;
    *address = NULL;
    self->mapped = handle;
    self->mapped_at = address;
}

/* The record goes before the object does, whose address may be reused at once. */
void *call_counts(const char *name, const void *handle, handle_kind kind, int change)
{
    handle_target target;
    handle_record *last;
    if (!handle || process_is_forked())
        return NULL;
    if (handle_count(handle, kind, change, &target, &last) != MQY_OK) {
        log_always(FINDING, "%s: %s", name, mqy_last_error());
        return NULL;
    }
    if (last)
        report_open_mappings(name, last);
    free(last);
    return target.object;
}

void *call_ends(checked_call *self, const mqy_view *view)
{
    handle_target target;
    void *object = call_takes(self, view, HANDLE_VIEW, "view");
    if (object && handle_find(view, HANDLE_VIEW, &target) == MQY_OK && target.is_lent) {
        mqy_set_last_error("%p belongs to a launch, and ends by itself", (const void *)view);
        report(self, "view");
    }
    self->ended = view;
    return object;
}

mqy_view *const *call_ends_views(checked_call *self, mqy_view *const *views, size_t count)
{
    if (!views || count == 0 || self->result != MQY_OK)
        return views;
    mqy_view **objects = self->array = calloc(count, sizeof(mqy_view *));
    if (!objects)
        self->result = FAIL_NO_MEMORY("the validation layer");
    for (size_t i = 0; objects && i < count; i++)
        objects[i] = call_ends(self, views[i]);
    self->ended = NULL;
    self->ended_views = views;
    self->ended_count = count;
    return objects;
}

static mqy_result launch_with_handles(void *user, mqy_result status, void *stream,
                                      const mqy_view *const *views)
{
    checked_launch *self = user;
    size_t count = 0;
    for (; self->records; count++)
        self->views[count] = add_first_of(&self->records, views[count]);
    mqy_result result = self->function(self->user, status, stream, self->views);
    while (count > 0)
        forget_view(self->views[--count]);
    free(self);
    return result;
}

void call_launches(checked_call *self, mqy_launch_function **function, void **user, size_t view_count)
{
    /* The library refuses a launch without its function, or without its descriptors. */
    if (!*function || self->result != MQY_OK || (view_count > 1 && !self->array))
        return;
    self->launch = malloc(sizeof *self->launch + view_count * sizeof(mqy_view *));
    if (!self->launch) {
        self->result = FAIL_NO_MEMORY("the validation layer");
        return;
    }
    *self->launch = (checked_launch){*function, *user, create_records(self, view_count, HANDLE_VIEW)};
    for (handle_record *record = self->launch->records; record; record = record->next_by_handle) {
        record->context = self->context;
        record->is_lent = true;
    }
    *function = launch_with_handles;
    *user = self->launch;
}

/* ---- After it ---- */

static void note_success(checked_call *self)
{
    for (size_t i = 0; i < self->made_count; i++) {
        self->records->context = self->context;
        if (self->name_given)
            snprintf(self->records->name.text, sizeof(object_name), " \"%.64s\"", self->name_given);
        self->made[i] = add_first_of(&self->records, self->made[i]);
    }
    if (self->mapped_at && *self->mapped_at)
        handle_count_mapping(self->mapped, 1);
}

/* An exit handler that ends a view or a mapping has done its part, though the library does no more work. */
static void note_closing(const checked_call *self, mqy_result result)
{
    bool unmaps = self->mapped && !self->mapped_at;
    bool has_closed = result == MQY_OK || !process_is_usable();
    if (unmaps && has_closed)
        handle_count_mapping(self->mapped, -1);
    else if (unmaps && result == MQY_ERROR_INVALID_ARGUMENT)
        log_always(FINDING, "%s", mqy_last_error());
    if (self->ended && has_closed)
        forget_view(self->ended);
    for (size_t i = 0; i < self->ended_count && has_closed; i++) {
        if (self->ended_views[i])
            forget_view(self->ended_views[i]);
    }
}

mqy_result call_end(checked_call *self, mqy_result result)
{
    if (result == MQY_OK) {
        note_success(self);
    } else if (self->launch) { /* else its function frees it, and may have done so already */
        free_records(self->launch->records);
        free(self->launch);
    }
    if (self->result == MQY_OK)
        note_closing(self, result);
    free_records(self->records);
    free(self->array);
    return result;
}
