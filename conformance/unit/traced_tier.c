#include "traced_tier.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define ITEM_SIZE (2 * MIB)

static void catch_up(use_record *record)
{
    traced_item *item = CONTAINER_OF(record, traced_item, record);
    if (item->shared_count > 0)
        use_record_take_share(record, &item->items[item->shared_first].shared,
                              (uint64_t)(item - item->items) - item->shared_first);
}

traced_tier *traced_tier_create(unsigned capacity)
{
    traced_tier *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->order = (ranking){&self->clock, .catch_up = catch_up};
    self->capacity = capacity;
    return self;
}

static void dissolve_shared_record(traced_tier *self, const traced_item *member)
{
    traced_item *first = &self->items[member->shared_first];
    traced_item *end = first + member->shared_count;
    for (traced_item *each = first; each < end; each++) {
        catch_up(&each->record);
        each->shared_count = 0;
    }
}

static void take_out(traced_tier *self, traced_item *item)
{
    dissolve_shared_record(self, item);
    ranking_unlist(&self->order, &item->record);
    item->history = ranking_history(&item->record);
    item->is_resident = false;
    self->resident--;
}

static void make_room(traced_tier *self, unsigned wanted, bool is_for_use)
{
    if (self->resident + wanted <= self->capacity)
        return;
    ranking_walk walk = ranking_walk_all(&self->clock, is_for_use);
    while (self->resident + wanted > self->capacity) {
        use_record *next = ranking_next(&self->order, &walk);
        assert_non_null(next);
        traced_item *victim = CONTAINER_OF(next, traced_item, record);
        if (victim->is_held)
            continue;
        take_out(self, victim);
        self->moved.write_backs += next->is_dirty;
        self->broken_promises += next->is_promised && !is_for_use;
    }
}

static void bring_in(traced_tier *self, traced_item *first, unsigned count, action what)
{
    unsigned wanted = 0;
    for (traced_item *each = first; each < first + count; each++) {
        each->is_held = true;
        wanted += !each->is_resident;
    }
    make_room(self, wanted, what != PREFETCH);
    for (traced_item *each = first; each < first + count; each++) {
        each->is_held = false;
        if (each->is_resident)
            continue;
        self->moved.misses += each->has_contents || what != WRITE;
        self->resident++;
        each->is_resident = each->has_contents = true;
        each->items = self->items;
        each->record = (use_record){.may_lag = true, .size = ITEM_SIZE};
        use_record_refresh(&each->record, &self->clock, 1);
        ranking_note_arrival(&self->order, &each->record, each->history);
        ranking_list(&self->order, &each->record, each->priority);
    }
}

static use_record *record_for(traced_tier *self, unsigned first, unsigned count)
{
    traced_item *head = &self->items[first];
    if (count == 1)
        return &head->record;
    if (head->shared_count != count || head->shared_first != first) {
        for (traced_item *each = head; each < head + count; each++) {
            dissolve_shared_record(self, each);
            each->shared_first = first;
            each->shared_count = count;
        }
        head->shared = (use_record){0};
    }
    return &head->shared;
}

void traced_tier_do(traced_tier *self, action what, unsigned first, unsigned count)
{
    assert_true(self->step_count < MOST_STEPS && first + count <= MOST_ITEMS);
    self->steps[self->step_count++] = (step){what, first, count};
    if (what == RELEASE) {
        for (traced_item *each = &self->items[first]; each < &self->items[first + count]; each++) {
            if (each->is_resident)
                take_out(self, each);
            *each = (traced_item){0};
        }
        return;
    }
    bring_in(self, &self->items[first], count, what);
    use_record *record = record_for(self, first, count);
    if (what == PREFETCH)
        use_record_note_promise(record, &self->clock, count);
    else if (what == GO_ON)
        use_record_refresh(record, &self->clock, count);
    else
        use_record_note_use(record, &self->clock, count, what == WRITE);
}

void traced_tier_set_capacity(traced_tier *self, unsigned capacity)
{
    self->capacity = capacity;
    make_room(self, 0, false);
}

/* ---- The others ---- */

typedef struct plain_tier {
    unsigned capacity, count;
    unsigned residents[MOST_ITEMS];
    int64_t worth[MOST_ITEMS]; /* by item; the least leaves */
    bool is_dirty[MOST_ITEMS], has_contents[MOST_ITEMS];
    traffic moved;
} plain_tier;

static void plain_do(plain_tier *self, action what, unsigned item, int64_t worth)
{
    unsigned at = 0;
    while (at < self->count && self->residents[at] != item)
        at++;
    if (what == RELEASE) {
        if (at < self->count)
            self->residents[at] = self->residents[--self->count];
        self->is_dirty[item] = self->has_contents[item] = false;
        return;
    }
    self->moved.misses += at == self->count && (self->has_contents[item] || what != WRITE);
    if (at == self->capacity) {
        at = 0;
        for (unsigned other = 1; other < self->count; other++)
            at = self->worth[self->residents[other]] < self->worth[self->residents[at]] ? other : at;
        self->moved.write_backs += self->is_dirty[self->residents[at]];
        self->is_dirty[self->residents[at]] = false;
    }
    self->count += at == self->count;
    self->residents[at] = item;
    self->worth[item] = worth;
    self->is_dirty[item] |= what == WRITE;
    self->has_contents[item] = true;
}

static int64_t next_use(const traced_tier *self, size_t after, unsigned item)
{
    size_t at = after + 1;
    while (at < self->step_count &&
           (self->steps[at].action == PREFETCH || item - self->steps[at].first >= self->steps[at].count))
        at++;
    return at < self->step_count && self->steps[at].action != RELEASE ? (int64_t)at : MOST_STEPS;
}

static traffic replay(const traced_tier *self, bool has_foresight)
{
    plain_tier plain = {.capacity = self->capacity};
    int64_t now = 0;
    for (size_t at = 0; at < self->step_count; at++) {
        step next = self->steps[at];
        for (unsigned item = next.first; item < next.first + next.count && next.action != PREFETCH; item++)
            plain_do(&plain, next.action, item, has_foresight ? -next_use(self, at, item) : now++);
    }
    return plain.moved;
}

traffic traffic_by_recency(const traced_tier *self)
{
    return replay(self, false);
}

traffic traffic_with_foresight(const traced_tier *self)
{
    return replay(self, true);
}
