#include "residency/state.h"
#include "residency/wide_uses.h"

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

static void clear_place(place_extents *there)
{
    range_map_clear(&there->runs);
    if (there->histories)
        range_map_clear(there->histories);
    if (there->pages) {
        range_map_clear(&there->pages->resident);
        stride_map_clear(&there->pages->cleared);
        object_release(&there->pages->addresses->object);
    }
    free(there->histories);
    free(there->pages);
    *there = (place_extents){0};
}

static use_history unlink_extent(memory_extent *self);

/* The lock waits for an eviction that is under way, and none can start after it. */
void residency_clear(residency *self)
{
    memory_extent *removed = NULL;
    latch_lock(self->lock);
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        if (page_table_in(self, where))
            wide_uses_hand_on_all(self, where);
        for (memory_extent *each, *next = extents_in(self, where)->first; (each = next); removed = each) {
            next = each->next;
            unlink_extent(each);
            each->next = removed;
        }
        clear_place(extents_in(self, where));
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

static const extent_run **known_run_at(page_table *table, uint64_t offset)
{
    return &table->known_runs[(offset >> __builtin_ctzll(table->page_size)) % COUNT_OF(table->known_runs)];
}

/* It is apart, so that the usual case needs no stack frame. */
static __attribute__((noinline)) extent_run look_up(place_extents *there, uint64_t begin, uint64_t end)
{
    const extent_run **known = there->pages && there->first ? known_run_at(there->pages, begin) : NULL;
    const extent_run *run = known ? *known : NULL;
    range_entry stretch = {.end = run ? min_u64(end, run->end) : end};
    if (!run || begin < run->begin || begin >= run->end) {
        stretch = range_map_stretch(&there->runs, begin, end);
        run = (const extent_run *)(uintptr_t)stretch.value;
    }
    if (known && run)
        *known = run;
    there->recent = run;
    return (extent_run){run ? run->extent : NULL, begin, stretch.end,
                        run ? run->offset + begin - run->begin : 0};
}

extent_run residency_find(const residency *self, place where, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    if (where < PLACE_HOST)
        return (extent_run){NULL, begin, end, begin};
    place_extents *there = extents_in(self, where);
    const extent_run *run = there->recent;
    if (!run || begin < run->begin || (begin >= run->end && run->end < self->size))
        return look_up(there, begin, end);
    return (extent_run){run->extent, begin, min_u64(end, run->end), run->offset + begin - run->begin};
}

bool residency_next(const residency *self, place where, extent_walk *walk)
{
    for (walk->extent = NULL; !walk->extent && walk->at < walk->end;) {
        extent_run run = residency_find(self, where, walk->at, walk->end);
        walk->extent = run.extent;
        walk->at = run.end;
    }
    return walk->extent != NULL;
}

/* ---- Histories ---- */

/* Without host memory it is forgotten. */
static void keep_history(const residency *root, const memory_extent *self, use_history history)
{
    place_extents *there = extents_in(root, self->place);
    if (self->size == root->size) {
        there->history = history;
        return;
    }
    there->history = 0;
    if (!there->histories && history)
        there->histories = calloc(1, sizeof *there->histories);
    if (there->histories && range_map_reserve(there->histories, 1) == MQY_OK)
        range_map_assign(there->histories, self->runs->begin, self->runs->end, history);
}

static use_history find_history(const residency *self, place where, uint64_t offset)
{
    const place_extents *there = extents_in(self, where);
    if (there->history || !there->histories)
        return there->history;
    return range_map_stretch(there->histories, offset, offset + 1).value;
}

/* What a host tier has evicted need never come back to it, so it learns from the fetches that pass it by. */
void residency_note_fetch(const residency *self, place from, const extent_run *at)
{
    assert_held(self->lock);
    if (at->extent)
        extent_note(at->extent, from < PLACE_FIRST_DEVICE ? USE_READS : USE_GOES_ON);
    for (place passed = from < PLACE_HOST ? PLACE_HOST : from + 1; passed < PLACE_FIRST_DEVICE; passed++) {
        tier_observer *observer = self->space->tiers[passed].observer;
        use_history history = find_history(self, passed, at->begin);
        if (history)
            observer->note_miss(observer, at->end - at->begin, history);
    }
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
    there->recent = made->runs;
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

static void list_as_newest(memory_extent *self, const use_history *history)
{
    extent_note(self, USE_GOES_ON);
    self->tier->observer->list(self->tier->observer, self, self->of->priority, history);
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
        list_as_newest(self, &(use_history){find_history(self->of, self->place, self->runs->begin)});
    if (self->place < PLACE_FIRST_DEVICE)
        extent_note(self, USE_WRITES);
}

static use_history extent_withdraw(memory_extent *self)
{
    assert_held(self->of->lock);
    if (!self->tier)
        return 0;
    use_history history = self->may_leave ? self->tier->observer->unlist(self->tier->observer, self) : 0;
    if (self->place >= PLACE_FIRST_DEVICE)
        self->of->space->counters.device_bytes -= self->size;
    self->tier->bytes -= self->size;
    self->tier = NULL;
    self->of->set_aside_count -= self->is_set_aside;
    self->is_set_aside = false;
    return history;
}

void residency_withdraw(residency *self)
{
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        for (memory_extent *each = residency_first(self, where); each; each = each->next)
            extent_withdraw(each);
    }
}

mqy_result extent_vacate(memory_extent *self)
{
    if (!self->block->is_page)
        return MQY_OK;
    page_table *table = page_table_in(self->of, self->place);
    TRY(range_map_reserve(&table->resident, 1));
    range_map_assign(&table->resident, self->runs->begin, self->runs->end, 0);
    table->page_count--;
    page_unmap(self->block);
    return MQY_OK;
}

static use_history unlink_extent(memory_extent *self)
{
    extent_set_write_back(self, NULL, PLACE_ZERO);
    residency *root = self->of;
    place_extents *there = extents_in(root, self->place);
    tier *left = self->tier;
    if (left)
        tier_begin_flux(left);
    use_history history = extent_withdraw(self);
    self->tier = left;
    there->recent = NULL;
    if (there->pages)
        *known_run_at(there->pages, self->runs->begin) = NULL;
    for (size_t i = 0; i < self->run_count && self->size < root->size; i++)
        range_map_assign(&there->runs, self->runs[i].begin, self->runs[i].end, 0);
    *(self->previous ? &self->previous->next : &there->first) = self->next;
    if (self->next)
        self->next->previous = self->previous;
    if (root->home == self->place)
        root->home = PLACE_ZERO;
    self->of = NULL;
    return history;
}

void extent_remove(memory_extent *self)
{
    const residency *root = self->of;
    keep_history(root, self, unlink_extent(self));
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

void residency_set_priority(residency *self, int32_t priority)
{
    if (self->priority == priority)
        return;
    self->priority = priority;
    for (place where = PLACE_HOST; where < space_place_count(self->space); where++) {
        for (memory_extent *each = residency_first(self, where); each; each = each->next) {
            if (each->tier && each->may_leave && !each->is_set_aside)
                each->tier->observer->list(each->tier->observer, each, priority, NULL);
        }
    }
}

void extent_set_write_back(memory_extent *self, command *copy, place to)
{
    assert_held(self->of->lock);
    if (!copy && !self->write_back.command)
        return;
    self->of->write_back_count += copy != NULL;
    self->of->write_back_count -= self->write_back.command != NULL;
    command_release(self->write_back.command);
    self->write_back = (write_back){copy, to, .is_wanted = copy != NULL};
}

bool residency_has_write_backs(const residency *self)
{
    assert_held(self->lock);
    return self->write_back_count > 0;
}

void residency_pin(residency *self)
{
    assert_held(self->lock);
    atomic_store_explicit(&self->pins, residency_pins(self) + 1, memory_order_relaxed);
}

static void list_if_set_aside(memory_extent *self)
{
    if (!self->is_set_aside)
        return;
    self->is_set_aside = false;
    self->of->set_aside_count--;
    list_as_newest(self, NULL);
}

void residency_unpin(residency *self, const footprint *bytes)
{
    assert_held(self->lock);
    atomic_store_explicit(&self->pins, residency_pins(self) - 1, memory_order_relaxed);
    if (self->set_aside_count == 0 || (residency_pins(self) > 0 && !self->is_paged))
        return;
    place end = space_place_count(self->space);
    for (place where = PLACE_HOST; where < end; where++) {
        for (extent_walk walk = {bytes->begin, .end = bytes->end}; residency_next(self, where, &walk);)
            list_if_set_aside(walk.extent);
    }
    for (place where = PLACE_HOST; where < end && self->set_aside_count > 0 && residency_pins(self) == 0;
         where++) {
        for (memory_extent *each = extents_in(self, where)->first; each; each = each->next)
            list_if_set_aside(each);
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
    self->is_set_aside = true;
    self->of->set_aside_count++;
}

void extent_make_permanent(memory_extent *self)
{
    assert_held(self->of->lock);
    if (!self->tier || !self->may_leave)
        return;
    self->tier->observer->unlist(self->tier->observer, self);
    self->of->set_aside_count -= self->is_set_aside;
    self->may_leave = self->is_set_aside = false;
    self->is_leaving = false;
    self->dismissal = 0;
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
