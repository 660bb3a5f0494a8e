#include "imports.h"

#include "device.h"

#include <search.h>
#include <stdlib.h>

typedef struct imported_range {
    char *begin, *end;
    size_t users;
} imported_range;

void imports_init(import_registry *self, ze_driver_handle_t driver)
{
    *self = (import_registry){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (level_zero_find_extension(driver, "zexDriverImportExternalPointer", &self->import) &&
        level_zero_find_extension(driver, "zexDriverReleaseImportedPointer", &self->release) &&
        level_zero_find_extension(driver, "zexDriverGetHostPointerBaseAddress", &self->find_start))
        self->driver = level_zero_unwrap(ZEL_HANDLE_DRIVER, driver);
}

bool imports_are_offered(const import_registry *self)
{
    return self->driver != NULL;
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b)
{
    const imported_range *first = a;
    const imported_range *second = b;
    return ((uintptr_t)first->begin >= (uintptr_t)second->end) -
           ((uintptr_t)first->end <= (uintptr_t)second->begin);
}

static imported_range *find_overlapping(import_registry *self, imported_range range)
{
    imported_range **found = tfind(&range, &self->ranges, compare_ranges);
    return found ? *found : NULL;
}

static bool contains(const imported_range *outer, imported_range inner)
{
    return outer && outer->begin <= inner.begin && inner.end <= outer->end;
}

static mqy_result import_range(import_registry *self, imported_range wanted)
{
    imported_range *range = malloc(sizeof *range);
    if (range)
        *range = wanted;
    if (!range || !tsearch(range, &self->ranges, compare_ranges)) {
        free(range);
        return REFUSE_NO_MEMORY("an import");
    }
    mqy_result result =
        level_zero_result("zexDriverImportExternalPointer",
                          self->import(self->driver, wanted.begin, (size_t)(wanted.end - wanted.begin)));
    if (result != MQY_OK) {
        tdelete(range, &self->ranges, compare_ranges);
        free(range);
    }
    return result;
}

void *imports_start_of(const import_registry *self, void *host)
{
    void *start = NULL;
    return imports_are_offered(self) && self->find_start(self->driver, host, &start) == ZE_RESULT_SUCCESS
               ? start
               : NULL;
}

static mqy_result add_locked(import_registry *self, imported_range wanted)
{
    imported_range *ours = find_overlapping(self, wanted);
    if (ours && contains(ours, wanted)) {
        ours->users++;
        return MQY_OK;
    }
    if (ours || imports_start_of(self, wanted.begin))
        return REFUSE(MQY_ERROR_BUSY, "the memory at %p overlaps another import", (void *)wanted.begin);
    return import_range(self, wanted);
}

mqy_result imports_add(import_registry *self, void *host, uint64_t size)
{
    if (!imports_are_offered(self))
        return REFUSE(MQY_ERROR_UNSUPPORTED, "the driver cannot import host memory");
    pthread_mutex_lock(&self->lock);
    mqy_result result = add_locked(self, (imported_range){host, (char *)host + size, 1});
    pthread_mutex_unlock(&self->lock);
    return result;
}

mqy_result imports_remove(import_registry *self, void *host)
{
    ze_result_t result = ZE_RESULT_SUCCESS;
    pthread_mutex_lock(&self->lock);
    imported_range *range = find_overlapping(self, (imported_range){host, (char *)host + 1, 0});
    if (range && --range->users == 0) {
        result = self->release(self->driver, range->begin);
        tdelete(range, &self->ranges, compare_ranges);
        free(range);
    }
    pthread_mutex_unlock(&self->lock);
    return level_zero_result("zexDriverReleaseImportedPointer", result);
}

bool imports_cover(import_registry *self, void *host, uint64_t size)
{
    imported_range asked = {host, (char *)host + max_u64(size, 1), 0};
    pthread_mutex_lock(&self->lock);
    bool covered = contains(find_overlapping(self, asked), asked);
    pthread_mutex_unlock(&self->lock);
    return covered;
}
