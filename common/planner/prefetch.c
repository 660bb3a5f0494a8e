#include "planner/prefetch.h"

#include "coherence/validity.h"
#include "migration/fetch.h"
#include "planner/long_command.h"
#include "planner/prepare.h"
#include "residency/pages.h"

static mqy_result fetch_beside_queue(plan *self, const buffer_use *use)
{
    TRY(plan_produce(self, use));
    extent_run at = use_find(use);
    TRY(use_note(use, &at, USE_PROMISED));
    TRY(plan_note_failures(self, use));
    if (validity_covers(use->root->coherence, use->place, &use->bytes))
        return MQY_OK;
    mqy_queue *job;
    TRY(queue_create_job(queue_background(self->queue), self->queue, &job));
    mqy_result result = fetch_missing(use->root, job, use->place, &use->bytes, &self->spare);
    mqy_queue_release(job);
    return result;
}

/* In pieces, the first copies run while later pages are being mapped, and several pass through the workers at
 * once. More than the device may hold would only evict its own start. */
static void shorten_to_piece(buffer_use *use, uint64_t *end, uint64_t first)
{
    piece_sizes sizes = piece_sizes_for(use, 1);
    if (sizes.piece == 0)
        return;
    uint64_t pages = max_u64(1, space_capacity(use->root->space, use->place) / sizes.page);
    if (pages <= (*end - first) / sizes.page + 1)
        *end = max_u64(use->bytes.begin + 1, min_u64(*end, (first / sizes.page + pages) * sizes.page));
    use->bytes.end = min_u64(*end, use->bytes.begin - use->bytes.begin % sizes.page + sizes.piece);
}

static mqy_result try_to_prefetch(plan *self, uint64_t first, uint64_t *end)
{
    buffer_use *use = self->uses;
    TRY(plan_check(self, use, 1, NULL));
    mqy_result result = plan_find_operands(self, use, 1);
    if (self->need == NEEDS_OPERANDS)
        shorten_to_piece(use, end, first);
    TRY(result);
    TRY(fetch_beside_queue(self, use));
    if (use->bytes.end == *end)
        return MQY_OK;
    use->bytes = footprint_linear(use->bytes.end, *end);
    return plan_next_piece(self);
}

mqy_result prefetch_submit(const char *what, mqy_queue *queue, buffer_use use)
{
    plan work;
    mqy_result result;
    footprint all = use.bytes;
    use.reads = true;
    plan_begin(&work, what, queue, &use, 1);
    work.is_beside_queue = true;
    do
        result = try_to_prefetch(&work, all.begin, &all.end);
    while (plan_again(&work, &result));
    return use.bytes.begin > all.begin ? MQY_OK
                                       : result; /* once a piece has gone, it is too late to refuse */
}
