#include "eviction/ranking.h"

enum {
    FAR_APART_SHARE = 4, /* uses are far apart if this part of the tier has arrived between them */
    PROMISE_LIFE = 2,    /* a promise lapses once this many tiers' worth have arrived */
    MOST_POLLED = 64,    /* of the promises that are still open, by one walk */
    /* A history has two flags, and then the low bits of both clocks. */
    HISTORY_IS_KEPT = 1,
    HISTORY_HAS_COME_BACK = 2,
    HISTORY_ARRIVALS_AT = 2,
    HISTORY_STAMP_AT = 32,
    HISTORY_UNIT = 4096
};

#define HISTORY_ARRIVALS_MASK ((UINT64_C(1) << (HISTORY_STAMP_AT - HISTORY_ARRIVALS_AT)) - 1)
#define BELOW_ALL_PRIORITIES INT64_MIN
#define ABOVE_ALL_PRIORITIES INT64_MAX

static use_record *record_of(ordered_node *node)
{
    return node ? CONTAINER_OF(node, use_record, node) : NULL;
}

static uint64_t listed_stamp(const use_record *record)
{
    return record->node.key.minor;
}

/* Another thread may have stamped it just now. */
static uint64_t minus(uint64_t later, uint64_t earlier)
{
    return later - min_u64(later, earlier);
}

static uint64_t age_of(const ranking *self, uint64_t stamp)
{
    return minus(LOAD_RELAXED(self->clock->stamp), stamp);
}

static uint64_t span_of(const use_record *record)
{
    return minus(LOAD_RELAXED(record->latest_use), LOAD_RELAXED(record->first_use));
}

/* ---- Groups ---- */

static bool is_cold(ranking_group group)
{
    return group == GROUP_COLD_CLEAN || group == GROUP_COLD_DIRTY;
}

/* A promise that has lapsed leaves by age. */
static ranking_group group_for(const ranking *self, const use_record *record)
{
    uint64_t distance = minus(LOAD_RELAXED(self->clock->arrivals), LOAD_RELAXED(record->arrivals));
    uint64_t safe = probation_length(&self->probation, self->bytes);
    bool is_promised = LOAD_RELAXED(record->is_promised);
    if (is_promised && distance <= PROMISE_LIFE * self->bytes)
        return GROUP_PROMISED;
    if (is_promised || record->is_hot || span_of(record) > max_u64(self->bytes / FAR_APART_SHARE, 2 * safe))
        return LOAD_RELAXED(record->is_dirty) ? GROUP_HOT_DIRTY : GROUP_HOT_CLEAN;
    if (distance <= safe)
        return GROUP_YOUNG;
    return LOAD_RELAXED(record->is_dirty) ? GROUP_COLD_DIRTY : GROUP_COLD_CLEAN;
}

static void add(ranking *self, use_record *record, ranking_group group)
{
    record->group = (uint8_t)group;
    record->was_chosen = false;
    record->node.key.minor = LOAD_RELAXED(record->stamp);
    ordered_set_add(&self->groups[group], &record->node);
}

static void move(ranking *self, use_record *record, ranking_group group)
{
    if (is_cold(group) && record->group >= GROUP_YOUNG)
        probation_note_end(&self->probation, self->bytes, record->size, span_of(record));
    ordered_set_remove(&self->groups[record->group], &record->node);
    add(self, record, group);
}

/* Time alone changes only the young and the promised. Returns whether it has moved the record. */
static bool put_right(ranking *self, use_record *record)
{
    if (record->may_lag)
        self->catch_up(record);
    bool is_stale = LOAD_RELAXED(record->stamp) != listed_stamp(record);
    if (!is_stale && record->group < GROUP_YOUNG)
        return false;
    ranking_group group = group_for(self, record);
    if (!is_stale && group == record->group)
        return false;
    move(self, record, group);
    return true;
}

void ranking_list(ranking *self, use_record *record, int32_t priority)
{
    record->was_chosen = false;
    ranking_unlist(self, record);
    self->bytes += record->size;
    record->node.key.major = priority;
    add(self, record, GROUP_YOUNG);
}

void ranking_unlist(ranking *self, use_record *record)
{
    if (record->group == GROUP_NONE)
        return;
    if (record->group == GROUP_YOUNG && record->was_chosen)
        probation_note_end(&self->probation, self->bytes, record->size, span_of(record));
    ordered_set_remove(&self->groups[record->group], &record->node);
    record->group = GROUP_NONE;
    self->bytes -= record->size;
}

void ranking_condemn(ranking *self, use_record *record)
{
    self->clock->stamp++; /* so that its next use gets a new one */
    move(self, record, GROUP_CONDEMNED);
}

/* ---- Histories ---- */

use_history ranking_history(const use_record *record)
{
    if (!record->was_chosen || LOAD_RELAXED(record->stamp) != listed_stamp(record))
        return 0;
    uint64_t arrivals = LOAD_RELAXED(record->arrivals) / HISTORY_UNIT & HISTORY_ARRIVALS_MASK;
    return listed_stamp(record) << HISTORY_STAMP_AT | arrivals << HISTORY_ARRIVALS_AT |
           (record->has_come_back ? HISTORY_HAS_COME_BACK : 0) | HISTORY_IS_KEPT;
}

/* After billions of uses it may seem shorter than it was, which costs one wrong choice. */
static absence absence_of(const ranking *self, use_history history)
{
    uint64_t now = LOAD_RELAXED(self->clock->stamp);
    uint64_t units =
        divide_up(LOAD_RELAXED(self->clock->arrivals), HISTORY_UNIT) - (history >> HISTORY_ARRIVALS_AT);
    return (absence){now - (uint32_t)(now - (history >> HISTORY_STAMP_AT)), now,
                     (units & HISTORY_ARRIVALS_MASK) * HISTORY_UNIT};
}

/* Returns whether the oldest extent should have left instead. It must be clearly older, since the parts of a
 * loop need not be used in just the same order each time. */
static bool judge(ranking *self, uint64_t size, absence gone)
{
    uint64_t length = gone.until - gone.from;
    if (self->oldest_age <= length + length / 8) {
        probation_note_long_absence(&self->probation, size);
        return false;
    }
    probation_note_regret(&self->probation, self->bytes + size, size, gone);
    return true;
}

void ranking_note_arrival(ranking *self, use_record *record, use_history history)
{
    if (history) {
        absence gone = absence_of(self, history);
        record->has_come_back = true;
        record->is_hot = judge(self, record->size, gone);
        record->period = history & HISTORY_HAS_COME_BACK ? (uint32_t)(gone.until - gone.from) : 0;
    }
    uint64_t arrivals = LOAD_RELAXED(self->clock->arrivals) + record->size;
    STORE_RELAXED(self->clock->arrivals, arrivals);
    STORE_RELAXED(record->arrivals, arrivals);
}

void ranking_note_miss(ranking *self, uint64_t size, use_history history)
{
    judge(self, size, absence_of(self, history));
}

/* ---- Starting on a priority ---- */

/* The first of a group with that priority and a later stamp; or NULL. */
static use_record *listed_after(const ranking *self, ranking_group group, int64_t priority, uint64_t stamp)
{
    ordered_node *node = ordered_set_after(&self->groups[group], (ordered_key){priority, stamp});
    return node && node->key.major == priority ? record_of(node) : NULL;
}

static use_record *listed_before(const ranking *self, ranking_group group, int64_t priority, uint64_t stamp)
{
    ordered_node *node = ordered_set_before(&self->groups[group], (ordered_key){priority, stamp});
    return node && node->key.major == priority ? record_of(node) : NULL;
}

/* Puts a group right up to the first record that belongs there, and returns its stamp, or else the walk's
 * end. */
static uint64_t settle_oldest(ranking *self, const ranking_walk *walk, ranking_group group)
{
    use_record *first;
    while ((first = listed_after(self, group, walk->priority, 0)) && listed_stamp(first) < walk->end) {
        if (!put_right(self, first))
            return listed_stamp(first);
    }
    return walk->end;
}

/* Returns the stamp up to which it has come. */
static uint64_t poll_between(ranking *self, int64_t priority, uint64_t from, uint64_t end, int *left)
{
    use_record *next;
    while (*left > 0 && (next = listed_after(self, GROUP_PROMISED, priority, from)) &&
           listed_stamp(next) < end) {
        from = listed_stamp(next);
        *left -= !put_right(self, next);
    }
    return from;
}

/* A promise that is never kept must not hide those behind it that have been, so all are looked at in turn. */
static void poll_promises(ranking *self, const ranking_walk *walk)
{
    int left = MOST_POLLED;
    uint64_t start = self->polled;
    self->polled = poll_between(self, walk->priority, start, walk->end, &left);
    if (left > 0)
        self->polled = poll_between(self, walk->priority, 0, min_u64(start + 1, walk->end), &left);
}

static ranking_group last_by_age(const ranking_walk *walk)
{
    return walk->is_for_use ? GROUP_PROMISED : GROUP_YOUNG;
}

static void start_cold_stage(ranking_walk *walk)
{
    walk->stage = STAGE_COLD;
    for (ranking_group group = GROUP_COLD_CLEAN; group < GROUP_COUNT; group++)
        walk->passed[group] = is_cold(group) ? walk->end : 0;
}

/* Returns false if there is no higher one. */
static bool start_next_priority(ranking *self, ranking_walk *walk)
{
    int64_t next = ABOVE_ALL_PRIORITIES;
    for (ranking_group group = GROUP_COLD_CLEAN; group < GROUP_COUNT; group++) {
        const ordered_node *first =
            ordered_set_after(&self->groups[group], (ordered_key){walk->priority, UINT64_MAX});
        next = first && first->key.major < next ? first->key.major : next;
    }
    if (next == ABOVE_ALL_PRIORITIES)
        return false;
    walk->priority = next;
    start_cold_stage(walk);
    if (self->groups[GROUP_PROMISED].first)
        poll_promises(self, walk);
    uint64_t oldest = walk->end;
    for (ranking_group group = GROUP_PROMISED; group >= GROUP_COLD_CLEAN; group--) {
        uint64_t first = self->groups[group].first ? settle_oldest(self, walk, group) : oldest;
        oldest = group <= last_by_age(walk) ? min_u64(oldest, first) : oldest;
    }
    self->oldest_age = walk->end - oldest;
    return true;
}

/* ---- Walking ---- */

/* A dirty extent moves twice for each use. So if it keeps coming back, a clean one goes in its place, unless
 * that may be used more than twice as often. */
static use_record *next_cold(const ranking *self, const ranking_walk *walk)
{
    use_record *clean = listed_before(self, GROUP_COLD_CLEAN, walk->priority, walk->passed[GROUP_COLD_CLEAN]);
    use_record *dirty = listed_before(self, GROUP_COLD_DIRTY, walk->priority, walk->passed[GROUP_COLD_DIRTY]);
    if (!dirty || (clean && listed_stamp(clean) > listed_stamp(dirty)))
        return clean;
    if (age_of(self, listed_stamp(dirty)) >= dirty->period)
        return dirty;
    if (clean)
        return clean;
    clean = listed_after(self, GROUP_HOT_CLEAN, walk->priority, walk->passed[GROUP_HOT_CLEAN]);
    return clean && listed_stamp(clean) < walk->end && age_of(self, listed_stamp(clean)) >= dirty->period / 2
               ? clean
               : dirty;
}

static use_record *next_by_age(const ranking *self, const ranking_walk *walk, ranking_group first,
                               ranking_group last)
{
    use_record *oldest = NULL;
    for (ranking_group group = first; group <= last; group++) {
        use_record *next = listed_after(self, group, walk->priority, walk->passed[group]);
        oldest = next && (!oldest || listed_stamp(next) < listed_stamp(oldest)) ? next : oldest;
    }
    return oldest && listed_stamp(oldest) < walk->end ? oldest : NULL;
}

static use_record *next_condemned(const ranking *self, ranking_walk *walk)
{
    ordered_key passed = {walk->priority, walk->passed[GROUP_CONDEMNED]};
    use_record *next = record_of(ordered_set_after(&self->groups[GROUP_CONDEMNED], passed));
    if (next && ranking_priority(next) != walk->priority)
        walk->passed[GROUP_CONDEMNED] = 0;
    walk->priority = next ? ranking_priority(next) : BELOW_ALL_PRIORITIES;
    return next;
}

/* For a record that has just been moved. */
static bool is_behind(const ranking_walk *walk, const use_record *record)
{
    uint64_t stamp = listed_stamp(record);
    if (walk->stage == STAGE_CONDEMNED || stamp >= walk->end)
        return false;
    if (is_cold(record->group))
        return walk->stage > STAGE_COLD || stamp >= walk->passed[record->group];
    return (walk->stage == STAGE_PROMISED && record->group != GROUP_PROMISED) ||
           stamp <= walk->passed[record->group];
}

/* As they are listed, which may be out of date. */
static use_record *next_listed(ranking *self, ranking_walk *walk)
{
    for (use_record *next;;) {
        if (walk->stage == STAGE_CONDEMNED)
            next = next_condemned(self, walk);
        else if (walk->stage == STAGE_COLD)
            next = next_cold(self, walk);
        else if (walk->stage == STAGE_BY_AGE)
            next = next_by_age(self, walk, GROUP_HOT_CLEAN, last_by_age(walk));
        else
            next = next_by_age(self, walk, GROUP_PROMISED, GROUP_PROMISED);
        if (next || walk->is_only_for_condemned)
            return next;
        if (walk->stage == STAGE_COLD || walk->stage == STAGE_BY_AGE)
            walk->stage++;
        else if (walk->is_at_last_priority || !start_next_priority(self, walk))
            return NULL;
    }
}

use_record *ranking_next(ranking *self, ranking_walk *walk)
{
    use_record *next;
    while ((next = next_listed(self, walk))) {
        bool has_moved = put_right(self, next);
        if (has_moved && !is_behind(walk, next))
            continue;
        walk->latest_group = has_moved ? GROUP_NONE : next->group;
        walk->passed_before = walk->passed[walk->latest_group];
        walk->passed[walk->latest_group] = listed_stamp(next);
        next->was_chosen = true;
        break;
    }
    return next;
}

bool ranking_has_any(const ranking *self, bool (*matches)(use_record *record, void *context), void *context)
{
    for (const ordered_set *group = self->groups; group < self->groups + GROUP_COUNT; group++) {
        for (ordered_node *each = group->first; each; each = ordered_set_after(group, each->key)) {
            if (matches(record_of(each), context))
                return true;
        }
    }
    return false;
}

void ranking_keep_to_priority(ranking_walk *walk)
{
    walk->is_at_last_priority |= walk->stage != STAGE_CONDEMNED;
}

void ranking_step_back(ranking_walk *walk)
{
    if (walk->latest_group == GROUP_NONE)
        start_cold_stage(walk);
    else
        walk->passed[walk->latest_group] = walk->passed_before;
}

/* Even the latest to be used gets a new stamp at its next use. */
ranking_walk ranking_walk_all(use_clock *clock, bool is_for_use)
{
    return (ranking_walk){BELOW_ALL_PRIORITIES, .is_for_use = is_for_use, .end = ++clock->stamp};
}

ranking_walk ranking_walk_condemned(void)
{
    return (ranking_walk){BELOW_ALL_PRIORITIES, .is_only_for_condemned = true};
}
