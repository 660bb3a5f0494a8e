#include "api/validation/handles.h"

#include "base/latch.h"

#include <stdlib.h>

/* A handle looks like an aligned address, for callers that pack bits beside theirs. Nothing lies there. */
#define FIRST_HANDLE (UINT64_C(1) << 45)
#define KIND_STEP 16
#define SERIAL_STEP 256

enum {
    BUCKETS = 65521 /* a prime. The tables never grow, so entering an object that exists cannot fail */
};

/* The lock guards these, and every record in them. */
static latch lock;
static handle_record *by_handle[BUCKETS], *by_object[BUCKETS];
static uint64_t handles_made;

const char *handle_kind_name(handle_kind kind)
{
    static const char *const names[] = {"context", "queue", "queue pool", "event",  "buffer",
                                        "image",   "view",  "file",       "stager", "device"};
    return names[kind];
}

static uint64_t serial_of(const void *handle)
{
    return ((uintptr_t)handle - FIRST_HANDLE) / SERIAL_STEP;
}

static handle_record **link_to_handle(const void *handle)
{
    assert_held(&lock);
    handle_record **link = &by_handle[serial_of(handle) % BUCKETS];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next_by_handle;
    return link;
}

static handle_record **link_to_object(const void *object)
{
    assert_held(&lock);
    handle_record **link = &by_object[(uintptr_t)object % BUCKETS];
    while (*link && (*link)->object != object)
        link = &(*link)->next_by_object;
    return link;
}

/* A view's record outlives the view for a moment, while another may have its address. */
static bool is_listed_by_object(const handle_record *record)
{
    return record->kind != HANDLE_VIEW;
}

void *handle_add(handle_record *record)
{
    latch_lock(&lock);
    handle_record *known = is_listed_by_object(record) ? *link_to_object(record->object) : NULL;
    if (known) {
        free(record);
        record = known;
    } else {
        record->handle = (void *)(uintptr_t)(FIRST_HANDLE + handles_made++ * SERIAL_STEP +
                                             (uint64_t)record->kind * KIND_STEP);
        if (record->kind == HANDLE_CONTEXT)
            record->context = record->handle;
        *link_to_handle(record->handle) = record;
        if (is_listed_by_object(record))
            *link_to_object(record->object) = record;
    }
    record->references++;
    void *handle = record->handle;
    latch_unlock(&lock);
    return handle;
}

static mqy_result refuse(const void *handle, handle_kind wanted)
{
    uint64_t kind = (uintptr_t)handle % SERIAL_STEP / KIND_STEP;
    if (serial_of(handle) >= handles_made || (uintptr_t)handle % KIND_STEP != 0 || kind >= HANDLE_DEVICE)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%p is foreign: Memquay has made no such %s", handle,
                    handle_kind_name(wanted));
    if (kind != wanted)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%p is a handle of the kind %s, not %s", handle,
                    handle_kind_name((handle_kind)kind), handle_kind_name(wanted));
    return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%p is stale: the %s has %s", handle, handle_kind_name(wanted),
                wanted == HANDLE_VIEW ? "ended" : "had its last release");
}

static void unlist(const handle_record *record)
{
    *link_to_handle(record->handle) = record->next_by_handle;
    if (is_listed_by_object(record))
        *link_to_object(record->object) = record->next_by_object;
}

mqy_result handle_count(const void *handle, handle_kind kind, int change, handle_target *target,
                        handle_record **last)
{
    *last = NULL;
    latch_lock(&lock);
    handle_record *record = *link_to_handle(handle);
    mqy_result result = MQY_OK;
    if (record && record->kind == kind) {
        *target = (handle_target){record->object, record->context, record->is_lent, record->name};
        record->references += (size_t)change;
        *last = record->references == 0 ? record : NULL;
    } else {
        result = refuse(handle, kind);
    }
    if (*last)
        unlist(*last);
    latch_unlock(&lock);
    return result;
}

mqy_result handle_find(const void *handle, handle_kind kind, handle_target *target)
{
    handle_record *never;
    return handle_count(handle, kind, 0, target, &never);
}

void handle_count_mapping(const void *handle, int change)
{
    latch_lock(&lock);
    handle_record *record = *link_to_handle(handle);
    if (record && (change > 0 || record->mappings > 0))
        record->mappings += (size_t)change;
    latch_unlock(&lock);
}

void handles_visit(void (*visit)(const handle_record *record, void *user), void *user)
{
    latch_lock(&lock);
    for (size_t i = 0; i < min_u64(BUCKETS, handles_made); i++) {
        for (const handle_record *record = by_handle[i]; record; record = record->next_by_handle)
            visit(record, user);
    }
    latch_unlock(&lock);
}
