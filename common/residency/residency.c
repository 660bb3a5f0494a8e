#include "residency/residency.h"

typedef struct place_extents {
    memory_extent *first;
    range_map runs; /* of them all, unless the first is whole */
} place_extents;

struct residency {
    memory_space *space;
    latch *lock;
    uint64_t size;
    atomic_size_t pins;
    bool has_set_aside;
    place home;
    char *home_address;
    place_extents places[]; /* from PLACE_HOST on */
};

static place_extents *extents_in(const residency *self, place where)
{
    return (place_extents *)&self->places[where - PLACE_HOST];
}

size_t residency_size(const memory_space *space)
{
    return sizeof(residency) + (space_place_count(space) - PLACE_HOST) * sizeof(place_extents);
}

residency *residency_init(void *memory, memory_space *space, latch *lock, uint64_t size)
{
    residency *self = memory;
    self->space = space;
    self->lock = lock;
    self->size = size;
    return self;
}

/* The lock waits for an eviction that is under way, and none can start after it. */
void residency_clear(residency *self)
{
    memory_extent *removed = NULL;
    latch_lock(self->lock);
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        for (memory_extent *each, *next = extents_in(self, where)->first; (each = next); removed = each) {
            next = each->next;
            extent_remove(each);
            each->next = removed;
        }
        range_map_clear(&extents_in(self, where)->runs);
    }
    latch_unlock(self->lock);
    for (memory_extent *first; (first = removed); extent_free(first))
        removed = first->next;
}

latch *residency_lock(const residency *self)
{
    return self->lock;
}

/* ---- Finding ---- */

memory_extent *residency_first(const residency *self, place where)
{
    assert_held(self->lock);
    return where >= PLACE_HOST ? extents_in(self, where)->first : NULL;
}

memory_extent *residency_whole(const residency *self, place where)
{
    memory_extent *first = residency_first(self, where);
    return first && first->size == self->size ? first : NULL;
}

extent_run residency_find(const residency *self, place where, uint64_t begin, uint64_t end)
{
    memory_extent *whole = residency_whole(self, where);
    if (whole || where < PLACE_HOST)
        return (extent_run){whole, begin, end, begin};
    range_entry stretch = range_map_stretch(&extents_in(self, where)->runs, begin, end);
    const extent_run *run = (const extent_run *)(uintptr_t)stretch.value;
    return (extent_run){run ? run->extent : NULL, begin, stretch.end,
                        run ? run->offset + begin - run->begin : 0};
}

/* ---- Arriving and leaving ---- */

static void add_run(memory_extent *self, uint64_t begin, uint64_t end)
{
    self->runs[self->run_count++] = (extent_run){self, begin, end, self->size};
    self->size += end - begin;
}

mqy_result residency_add(residency *self, place where, pool_block *block, const range_map *runs,
                         memory_extent **added)
{
    assert_held(self->lock);
    place_extents *there = extents_in(self, where);
    memory_extent *made = malloc(sizeof *made + (runs ? runs->count : 1) * sizeof(extent_run));
    if (!made)
        return FAIL_NO_MEMORY("an extent");
    *made = (memory_extent){self, where, .block = block, .next = there->first};
    if (!runs)
        add_run(made, 0, self->size);
    for (range_entry run = {0}; runs && range_map_find(runs, run.end, UINT64_MAX, &run);)
        add_run(made, run.begin, run.end);

    size_t listed = made->size < self->size ? made->run_count : 0;
    mqy_result result = range_map_reserve(&there->runs, listed);
    if (result != MQY_OK) {
        free(made);
        return result;
    }
    for (size_t i = 0; i < listed; i++)
        range_map_assign(&there->runs, made->runs[i].begin, made->runs[i].end, (uintptr_t)&made->runs[i]);
    if (there->first)
        there->first->previous = made;
    *added = there->first = made;
    return MQY_OK;
}

static void count_device_bytes(space_counters *counters, uint64_t size)
{
    uint64_t now = atomic_fetch_add(&counters->device_bytes, size) + size;
    uint64_t peak = counters->peak_device_bytes;
    while (peak < now && !atomic_compare_exchange_weak(&counters->peak_device_bytes, &peak, now))
        continue;
}

static void list_as_newest(memory_extent *self)
{
    extent_touch(self);
    self->tier->observer->list(self->tier->observer, self);
}

void extent_enter(memory_extent *self, tier *into, bool may_leave)
{
    assert_held(self->of->lock);
    self->tier = into;
    self->may_leave = may_leave;
    into->bytes += self->size;
    if (self->place >= PLACE_FIRST_DEVICE)
        count_device_bytes(&self->of->space->counters, self->size);
    if (may_leave)
        list_as_newest(self);
}

static void extent_withdraw(memory_extent *self)
{
    assert_held(self->of->lock);
    if (!self->tier)
        return;
    if (self->may_leave)
        self->tier->observer->unlist(self->tier->observer, self);
    if (self->place >= PLACE_FIRST_DEVICE)
        self->of->space->counters.device_bytes -= self->size;
    self->tier->bytes -= self->size;
    self->tier = NULL;
    self->is_set_aside = false;
}

void residency_withdraw(residency *self)
{
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        for (memory_extent *each = residency_first(self, where); each; each = each->next)
            extent_withdraw(each);
    }
}

void extent_remove(memory_extent *self)
{
    residency *root = self->of;
    place_extents *there = extents_in(root, self->place);
    tier *left = self->tier;
    if (left)
        tier_begin_flux(left);
    extent_withdraw(self);
    self->tier = left;
    for (size_t i = 0; i < self->run_count && self->size < root->size; i++)
        range_map_assign(&there->runs, self->runs[i].begin, self->runs[i].end, 0);
    *(self->previous ? &self->previous->next : &there->first) = self->next;
    if (self->next)
        self->next->previous = self->previous;
    if (root->home == self->place)
        root->home = PLACE_ZERO;
    self->of = NULL;
}

void extent_free(memory_extent *self)
{
    pool_free(self->block);
    if (self->tier)
        tier_end_flux(self->tier);
    stride_map_clear(&self->cleared);
    free(self);
}

/* ---- Staying ---- */

void residency_pin(residency *self)
{
    assert_held(self->lock);
    atomic_store_explicit(&self->pins, residency_pins(self) + 1, memory_order_relaxed);
}

void residency_unpin(residency *self)
{
    assert_held(self->lock);
    atomic_store_explicit(&self->pins, residency_pins(self) - 1, memory_order_relaxed);
    if (residency_pins(self) > 0 || !self->has_set_aside)
        return;
    self->has_set_aside = false;
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        for (memory_extent *each = extents_in(self, where)->first; each; each = each->next) {
            if (each->is_set_aside)
                list_as_newest(each);
            each->is_set_aside = false;
        }
    }
}

size_t residency_pins(const residency *self)
{
    return atomic_load_explicit(&self->pins, memory_order_relaxed);
}

void extent_set_aside(memory_extent *self)
{
    assert_held(self->of->lock);
    self->tier->observer->unlist(self->tier->observer, self);
    self->is_set_aside = self->of->has_set_aside = true;
}

place residency_home(const residency *self)
{
    assert_held(self->lock);
    return self->home;
}

char *residency_home_address(const residency *self)
{
    return self->home_address;
}

void residency_set_home(residency *self, place where, char *address)
{
    assert_held(self->lock);
    self->home = where;
    self->home_address = address;
}
