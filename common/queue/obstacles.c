/* A search goes from queue to queue, along their crossings: the held commands that came behind another
 * queue's. It takes the oldest first, and follows each to its end, since a gate is usually found that way at
 * once. One that finds nothing leaves memos, so that the next need look only at what has been submitted
 * since. */
#include "queue/obstacles.h"

#include "queue/lent_stream.h"

typedef struct search {
    uint64_t number, epoch;
    memo_choice memo;
    queue_state *pending, *reached;
} search;

latch waits_lock = {.rank = RANK_WAITS};
static atomic_uint_least64_t epoch = 1;

void obstacles_forget(void)
{
    epoch++;
}

/* ---- Captures ----
 * One begins unseen. So before memos are used, the lent queues that they rest on are asked again. */

static queue_state *first_presumed;

static void presume_uncaptured(queue_state *queue)
{
    if (!queue->stream.is_lent || queue->marks.is_presumed_uncaptured)
        return;
    queue->marks.is_presumed_uncaptured = true;
    queue->marks.next_presumed = first_presumed;
    first_presumed = queue;
}

static void unlink_presumed(queue_state **link)
{
    (*link)->marks.is_presumed_uncaptured = false;
    *link = (*link)->marks.next_presumed;
}

static bool has_held(queue_state *queue)
{
    latch_lock(&queue->lock);
    bool has = queue->order.first_held != NULL;
    latch_unlock(&queue->lock);
    return has;
}

static void check_presumptions(void)
{
    for (queue_state **link = &first_presumed; *link;) {
        bool is_captured = queue_capture(*link) != NOT_CAPTURED;
        if (is_captured)
            obstacles_forget();
        if (is_captured || !has_held(*link))
            unlink_presumed(link);
        else
            link = &(*link)->marks.next_presumed;
    }
}

void obstacles_note_closing(queue_state *queue)
{
    if (!queue->stream.is_lent)
        return;
    latch_lock(&waits_lock);
    for (queue_state **link = &first_presumed; queue->marks.is_presumed_uncaptured;) {
        if (*link == queue)
            unlink_presumed(link);
        else
            link = &(*link)->marks.next_presumed;
    }
    latch_unlock(&waits_lock);
}

/* ---- Searching ---- */

static void mark_reached(search *self, queue_state *queue)
{
    search_marks *marks = &queue->marks;
    bool remembers = self->memo != NO_MEMO && marks->memos[self->memo].epoch == self->epoch;
    search_memo known = remembers ? marks->memos[self->memo] : (search_memo){0};
    marks->search = self->number;
    marks->end = known.end;
    marks->position = known.position;
    marks->is_pending = false;
    marks->next_reached = self->reached;
    self->reached = queue;
    object_retain(&queue->storage);
}

static void make_pending(search *self, queue_state *queue)
{
    if (queue->marks.is_pending)
        return;
    queue->marks.is_pending = true;
    queue->marks.next_pending = self->pending;
    self->pending = queue;
}

static void reach(search *self, const command *awaited)
{
    if (awaited->state != COMMAND_HELD)
        return;
    queue_state *queue = queue_of(awaited);
    if (queue->marks.search != self->number)
        mark_reached(self, queue);
    if (awaited->sequence < queue->marks.end)
        return;
    queue->marks.end = awaited->sequence + 1;
    queue->marks.is_examined = false;
    make_pending(self, queue);
}

static const command *next_crossing(const queue_state *queue)
{
    assert_held(&queue->lock);
    const search_position *position = &queue->marks.position;
    const command *next = queue->order.first_crossing;
    if (next && next->sequence < position->below)
        next = position->last->next_crossing;
    return next && next->sequence < queue->marks.end ? next : NULL;
}

static void follow_next_crossing(search *self, queue_state *queue)
{
    latch_lock(&queue->lock);
    const command *crossing = next_crossing(queue);
    if (crossing) {
        queue->marks.position = (search_position){crossing, crossing->sequence + 1};
        make_pending(self, queue);
        for (size_t i = 0; i < crossing->dependencies.count; i++)
            reach(self, crossing->dependencies.links[i].command);
    }
    latch_unlock(&queue->lock);
}

static queue_state *find_among_pending(search *self, obstacle_test *test, bool *will_hold)
{
    for (queue_state *queue; (queue = self->pending);) {
        search_marks *marks = &queue->marks;
        self->pending = marks->next_pending;
        marks->is_pending = false;
        verdict found = marks->is_examined ? CLEAR : test(queue, marks->end);
        marks->is_examined = true;
        if (found == OBSTACLE)
            return queue;
        *will_hold &= found == CLEAR;
        follow_next_crossing(self, queue);
        if (marks->awaited_by_function)
            reach(self, marks->awaited_by_function);
    }
    return NULL;
}

queue_state *obstacles_find(command *awaited, obstacle_test *test, memo_choice memo)
{
    static uint64_t searches;
    assert_held(&waits_lock);
    if (memo != NO_MEMO)
        check_presumptions();
    search self = {++searches, epoch, .memo = memo};
    bool will_hold = memo != NO_MEMO;
    reach(&self, awaited);
    queue_state *found = find_among_pending(&self, test, &will_hold);
    for (queue_state *queue; (queue = self.reached);) {
        search_marks *marks = &queue->marks;
        self.reached = marks->next_reached;
        if (!found && will_hold) {
            marks->memos[memo] = (search_memo){self.epoch, marks->end, marks->position};
            presume_uncaptured(queue);
        }
        if (queue != found)
            object_release(&queue->storage);
    }
    return found;
}
