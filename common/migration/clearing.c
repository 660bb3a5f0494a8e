#include "migration/clearing.h"

#include "coherence/hazards.h"
#include "coherence/survey.h"
#include "migration/batch.h"
#include "migration/transfers.h"
#include "residency/pages.h"

/* An extent's map of cleared bytes has this value, or else the command that clears them. */
#define NEEDS_NO_FILL UINT64_C(1)

enum {
    MOST_UNJOINED_FILLS = 16
};

/* What the fill of one fragment keeps. */
typedef struct clearing {
    object object;
    footprint bytes;
    move_piece piece; /* its offsets are the root's */
    command *writer;  /* if not NULL, only the bytes that this has lost are cleared */
} clearing;

typedef struct clearing_site {
    extent_run at;
    command *user;
    supply *spare;
    fragment_list uncleared;
} clearing_site;

static command *fill_at(uint64_t value)
{
    return value == NEEDS_NO_FILL ? NULL : (command *)(uintptr_t)value;
}

static void retain_fill(uint64_t value)
{
    if (fill_at(value))
        command_retain(fill_at(value));
}

static void release_fill(uint64_t value)
{
    command_release(fill_at(value));
}

static const range_value_ops fill_values = {retain_fill, release_fill};

static void destroy_clearing(object *self)
{
    command_release(((clearing *)self)->writer);
    free(self);
}

/* Any writer has been launched by now, and so has shown any failure but the device's own. */
static mqy_result clear_row_by_row(command *fill)
{
    clearing *self = (clearing *)fill->kept;
    if (self->writer && !command_lost(self->writer, self->bytes.end))
        return MQY_OK;
    range_entry run = {.end = self->writer ? self->writer->intact_below : 0};
    while (footprint_next(&self->bytes, run.end, &run)) {
        self->piece = (move_piece){run.begin, 0, run.end - run.begin};
        transfer_move(fill)->extent.width = self->piece.packed_end;
        TRY(transfer_run(fill));
    }
    return MQY_OK;
}

static move move_of_fill(const clearing_site *site, const clearing *self)
{
    const memory_extent *in = site->at.extent;
    move_end start = root_end(root_of(in), in->place, &site->at);
    start.at.offset -= site->at.begin;
    if (!self->bytes.width || self->writer || start.is_image)
        return (move){start,         host_end(NULL),   linear_extent(self->piece.packed_end), &self->piece, 1,
                      .pattern = "", .pattern_size = 1};
    start.at.offset += self->bytes.begin;
    return move_of_zero_rect(start, &self->bytes);
}

static mqy_result create_fill(const clearing_site *site, const footprint *bytes, command *writer,
                              command **fill)
{
    clearing *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("clearing a view");
    *self = (clearing){.bytes = *bytes,
                       .piece = {bytes->begin, 0, bytes->end - bytes->begin},
                       .writer = writer ? command_retain(writer) : NULL};
    object_init(&self->object, destroy_clearing);
    move work = move_of_fill(site, self);
    mqy_result result = transfer_create(site->user->queue, ROLE_FETCH, &work, fill);
    if (result != MQY_OK) {
        object_release(&self->object);
        return result;
    }
    (*fill)->kept = &self->object;
    if (work.pieces)
        (*fill)->run = clear_row_by_row;
    return MQY_OK;
}

/* As the writer of bytes that are not valid there, the fill holds back any fetch of them. Lost bytes keep the
 * writer that marks them, so there it only holds back later writes, as a reader does. */
static mqy_result submit_fill(const clearing_site *site, const footprint *bytes, bool keeps_writer,
                              command *fill)
{
    memory_extent *in = site->at.extent;
    coherence *maps = root_of(in)->coherence;
    change_count none = {0};
    TRY(pool_block_order(in->block, fill));
    TRY(hazards_order_write(maps, bytes, fill));
    TRY(command_list_reserve(&in->block->users));
    TRY(hazards_reserve(maps, fill->queue, keeps_writer ? one_change(bytes) : none, in->place,
                        keeps_writer ? none : one_change(bytes)));
    TRY(stride_map_reserve(extent_cleared(in), bytes, 0));
    TRY(transfer_submit(fill, site->spare));
    stride_map_assign(extent_cleared(in), bytes, (uintptr_t)fill);
    command_list_keep_latest(&in->block->users, fill);
    if (keeps_writer)
        hazards_note_read(maps, bytes, fill);
    else
        hazards_set_writer(maps, in->place, bytes, fill);
    return MQY_OK;
}

static mqy_result clear_bytes(const clearing_site *site, const footprint *bytes, command *writer)
{
    command *fill;
    TRY(create_fill(site, bytes, writer, &fill));
    mqy_result result = submit_fill(site, bytes, writer != NULL, fill);
    command_release(fill);
    return result;
}

static mqy_result clear_fragment(const clearing_site *site, const fragment *part)
{
    if (!(part->places & place_bit(site->at.extent->place)))
        return clear_bytes(site, &part->bytes, NULL);
    bool may_be_skipped = part->writer && (part->writer->state == COMMAND_HELD || part->writer->failure);
    return may_be_skipped ? clear_bytes(site, &part->bytes, part->writer)
                          : stride_map_set(extent_cleared(site->at.extent), &part->bytes, NEEDS_NO_FILL);
}

static mqy_result list_if_uncleared(void *argument, const footprint *part, uint64_t value)
{
    clearing_site *site = argument;
    if (value == NEEDS_NO_FILL || (value && !fill_at(value)->failure))
        return MQY_OK;
    const memory_extent *in = site->at.extent;
    TRY(survey_missing(root_of(in)->coherence, in->place, part, &site->uncleared));
    return survey_present(root_of(in)->coherence, in->place, part, &site->uncleared);
}

static mqy_result count_unsettled(void *count, const footprint *part, uint64_t value)
{
    (void)part;
    *(size_t *)count += fill_at(value) && !command_is_settled(fill_at(value), UINT64_MAX);
    return MQY_OK;
}

static mqy_result depend_on_fill(void *user, const footprint *part, uint64_t value)
{
    (void)part;
    return fill_at(value) ? command_depend(user, fill_at(value), UINT64_MAX) : MQY_OK;
}

/* So that many uses of many pending fills do not each have a link to each. */
static mqy_result join_fills(stride_map *cleared, const footprint *span, mqy_queue *queue)
{
    command *joined;
    TRY(command_create(queue, ROLE_SUPPORT, &joined));
    mqy_result result = stride_map_visit(cleared, span, depend_on_fill, joined);
    if (result == MQY_OK)
        result = queue_submit(joined);
    if (result == MQY_OK)
        result = stride_map_set(cleared, span, (uintptr_t)joined);
    command_release(joined);
    return result;
}

static mqy_result clear_span(clearing_site *site, const footprint *span)
{
    stride_map *cleared = extent_cleared(site->at.extent);
    if (stride_map_all_are(cleared, span, NEEDS_NO_FILL))
        return MQY_OK;
    cleared->runs.ops = &fill_values;
    TRY(stride_map_visit(cleared, span, list_if_uncleared, site));
    for (size_t i = 0; i < site->uncleared.count; i++)
        TRY(clear_fragment(site, &site->uncleared.items[i]));

    size_t unsettled = 0;
    TRY(stride_map_visit(cleared, span, count_unsettled, &unsettled));
    if (unsettled == 0)
        return stride_map_set(cleared, span, NEEDS_NO_FILL);
    if (unsettled > MOST_UNJOINED_FILLS)
        TRY(join_fills(cleared, span, site->user->queue));
    return stride_map_visit(cleared, span, depend_on_fill, site->user);
}

mqy_result clearing_prepare(root_buffer *root, place where, const footprint *bytes, command *user,
                            supply *spare)
{
    footprint span = footprint_linear(bytes->begin, bytes->end);
    clearing_site site = {residency_find(root->residency, where, span.begin, span.end), user, .spare = spare};
    memory_extent *first = site.at.extent;
    if (!first ||
        first->block->release != RELEASE_TO_POOL) /* the caller's own memory has had no other owner */
        return MQY_OK;
    if (site.at.end < span.end && stride_map_all_are(extent_cleared(first), &span, NEEDS_NO_FILL))
        return MQY_OK;
    for (;;) {
        mqy_result result = clear_span(&site, &(footprint){.begin = site.at.begin, site.at.end});
        fragment_list_free(&site.uncleared);
        if (result != MQY_OK || site.at.end == span.end)
            return result;
        site = (clearing_site){residency_find(root->residency, where, site.at.end, span.end), user,
                               .spare = spare};
    }
}

/* No command uses those bytes, so they have no hazards. */
static mqy_result submit_tail_fill(const clearing_site *site, const footprint *tail, command *fill)
{
    memory_extent *in = site->at.extent;
    extent_cleared(in)->runs.ops = &fill_values;
    TRY(pool_block_order(in->block, fill));
    TRY(command_list_reserve(&in->block->users));
    TRY(stride_map_reserve(extent_cleared(in), tail, 0));
    TRY(transfer_submit(fill, site->spare));
    stride_map_assign(extent_cleared(in), tail, (uintptr_t)fill);
    command_list_keep_latest(&in->block->users, fill);
    return command_depend(site->user, fill, UINT64_MAX);
}

mqy_result clearing_prepare_tail(root_buffer *root, place device, command *user, supply *spare)
{
    clearing_site site = {residency_find(root->residency, device, root->size - 1, root->size), user,
                          .spare = spare};
    memory_extent *last = site.at.extent;
    footprint tail = footprint_linear(root->size, last->runs->begin + last->block->size);
    if (tail.begin == tail.end || last->block->release != RELEASE_TO_POOL)
        return MQY_OK;
    command *fill = fill_at(stride_map_stretch(extent_cleared(last), tail.begin, tail.end).value);
    if (fill && !fill->failure)
        return command_depend(user, fill, UINT64_MAX);
    TRY(create_fill(&site, &tail, NULL, &fill));
    mqy_result result = submit_tail_fill(&site, &tail, fill);
    command_release(fill);
    return result;
}

static mqy_result come_after_fill(void *copy, const footprint *part, uint64_t value)
{
    (void)part;
    return fill_at(value) ? command_depend(copy, fill_at(value), 0) : MQY_OK;
}

/* If the hop's writer comes to nothing, the copy brings what an earlier owner has left in its source. */
mqy_result clearing_order_fetch(const hop *part, command *copy)
{
    memory_extent *to = part->to_at.extent;
    if (!to || stride_map_is_empty(extent_cleared(to)))
        return MQY_OK;
    TRY(stride_map_visit(extent_cleared(to), &part->bytes, come_after_fill, copy));
    return part->writer && !part->is_lost ? stride_map_set(extent_cleared(to), &part->bytes, 0) : MQY_OK;
}
