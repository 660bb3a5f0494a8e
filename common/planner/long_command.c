#include "planner/long_command.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "residency/pages.h"

/* Between two pieces the workers and the link stand idle for a moment. */
#define LARGEST_PIECE (256 * MIB)

static bool skips_pages(const footprint *bytes, uint64_t page_size)
{
    if (!bytes->width || bytes->list)
        return false;
    uint64_t slice_span = (bytes->height - 1) * bytes->pitches.row + bytes->width;
    return (bytes->height > 1 && bytes->pitches.row - bytes->width >= page_size) ||
           (footprint_slices(bytes) > 1 && bytes->pitches.slice - slice_span >= page_size);
}

piece_sizes piece_sizes_for(const buffer_use *uses, size_t count)
{
    piece_sizes sizes = {0};
    uint64_t paged_bytes = 0;
    bool is_sparse = false;
    for (need_walk walk = {.uses = uses}; walk.uses < uses + count;) {
        const buffer_use *first = walk.uses;
        uint64_t page_size = pages_size_in(first->root->residency, first->place);
        sizes.page = max_u64(sizes.page, page_size);
        for (walk = (need_walk){first, uses + count, .page_size = page_size}; uses_next_need(&walk);)
            paged_bytes =
                min_u64(paged_bytes + (page_size ? walk.needed.end - walk.needed.begin : 0), INT64_MAX);
        for (const buffer_use *use = first; use < walk.uses && page_size; use++)
            is_sparse |= skips_pages(&use->bytes, page_size);
    }
    if (sizes.page == 0)
        return sizes;
    /* So a copy's two ends take half, and the last piece can leave while the next arrives. */
    uint64_t most = min_u64(LARGEST_PIECE, space_capacity(uses->root->space, uses->place) / 4);
    sizes.piece = max_u64(sizes.page, most - most % sizes.page);
    return is_sparse || paged_bytes > sizes.piece ? sizes : (piece_sizes){0};
}

mqy_result long_command_consider(plan *work)
{
    long_command *self = work->whole;
    piece_sizes sizes = self->ranges ? (piece_sizes){0} : piece_sizes_for(work->uses, work->count);
    if (sizes.piece == 0)
        return MQY_OK;
    work->need = NEEDS_NOTHING;
    *self =
        (long_command){work->what, work->queue, sizes, calloc(work->count, sizeof(open_range)), work->count};
    if (!self->ranges)
        return FAIL_NO_MEMORY("a long command");
    for (size_t i = 0; i < self->count; i++) {
        const buffer_use *use = &work->uses[i];
        self->ranges[i].use = (buffer_use){use->root, use->bytes, PLACE_ZERO,
                                           .reads = use->reads || use->written, .writes = use->writes};
        self->ranges[i].entry.long_command = self;
        open_range_list(&self->ranges[i]);
    }
    return MQY_NOT_READY;
}

bool long_command_overwrites_all(const long_command *self, const root_buffer *root)
{
    for (size_t i = 0; self && i < self->count; i++) {
        if (self->ranges[i].use.root == root && use_overwrites_all(&self->ranges[i].use))
            return true;
    }
    return false;
}

static mqy_result follow_origins(command *check, const buffer_use *use)
{
    coherence *maps = use->root->coherence;
    for (uint64_t at = use->bytes.begin; at < use->bytes.end;) {
        byte_status alike = validity_status(maps, at, use->bytes.end);
        TRY(hazards_order_read(maps, alike.origin, &(footprint){.begin = at, alike.end}, check, NULL));
        at = alike.end;
    }
    return MQY_OK;
}

mqy_result long_command_submit_loss_check(const long_command *self, command **check)
{
    TRY(command_create(self->queue, ROLE_SUPPORT, check));
    mqy_result result = MQY_OK;
    for (const open_range *range = self->ranges; range < self->ranges + self->count && result == MQY_OK;
         range++) {
        latch_lock(&range->use.root->lock);
        result = range->use.reads ? follow_origins(*check, &range->use) : MQY_OK;
        latch_unlock(&range->use.root->lock);
    }
    if (result == MQY_OK)
        result = queue_submit(*check);
    if (result != MQY_OK) {
        command_release(*check);
        *check = NULL;
    }
    return result;
}

/* What it takes to fail a long command. It is made first, while a refusal is still possible. */
typedef struct failing {
    command *command;
    deferred_loss *losses; /* one for each range that it writes */
} failing;

static mqy_result prepare_to_fail(const long_command *self, failing *end)
{
    for (size_t i = 0; i < self->count; i++) {
        if (!self->ranges[i].use.writes)
            continue;
        deferred_loss *loss = malloc(sizeof *loss);
        if (!loss)
            return FAIL_NO_MEMORY("a long command");
        loss->next = end->losses;
        end->losses = loss;
    }
    return command_create(self->queue, ROLE_WORK, &end->command);
}

static deferred_loss *take_loss(failing *end)
{
    deferred_loss *first = end->losses;
    end->losses = first->next;
    return first;
}

/* The earlier pieces are using the caller's memory, so a refusal would be a lie. The ranges are still open,
 * so no other command comes before their losses. */
static mqy_result fail_on_queue(const long_command *self, failing *end, mqy_result refusal)
{
    command_fail(end->command, refusal);
    TRY(queue_submit(end->command));
    for (const open_range *range = self->ranges; range < self->ranges + self->count; range++) {
        if (!range->use.writes)
            continue;
        root_buffer *root = range->use.root;
        deferred_loss *loss = take_loss(end);
        *loss = (deferred_loss){range->use.bytes, .writer = command_retain(end->command)};
        object_retain((object *)loss->bytes.list);
        latch_lock(&root->lock);
        validity_defer_loss(root->coherence, loss);
        (void)validity_record_deferred_losses(root->coherence); /* or else the next use does */
        latch_unlock(&root->lock);
    }
    return MQY_OK;
}

/* Others may have most of the device. */
static bool halve_pieces(piece_sizes *sizes)
{
    bool may = sizes->piece > sizes->page;
    sizes->piece = max_u64(sizes->page, sizes->piece / sizes->page / 2 * sizes->page);
    return may;
}

static mqy_result submit_pieces(long_command *self, piece_submitter *submit_next, void *argument,
                                failing *end)
{
    bool has_begun = false;
    for (bool is_last = false; !is_last;) {
        mqy_result result = submit_next(self, argument, &is_last);
        if (result == MQY_ERROR_OUT_OF_MEMORY && halve_pieces(&self->sizes))
            is_last = false;
        else if (result != MQY_OK)
            return has_begun ? fail_on_queue(self, end, result) : result;
        has_begun |= result == MQY_OK;
    }
    return MQY_OK;
}

mqy_result long_command_submit(long_command *self, piece_submitter *submit_next, void *argument)
{
    failing end = {0};
    mqy_result result = prepare_to_fail(self, &end);
    if (result == MQY_OK)
        result = submit_pieces(self, submit_next, argument, &end);
    command_release(end.command);
    while (end.losses)
        free(take_loss(&end));
    for (open_range *range = self->ranges; range < self->ranges + self->count; range++) {
        latch_lock(&range->use.root->lock);
        open_range_unlist(range);
        latch_unlock(&range->use.root->lock);
    }
    free(self->ranges);
    return result;
}
