#include "migration/clearing.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/batch.h"
#include "migration/transfers.h"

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
} clearing_site;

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
    const memory_extent *in = site->at.extent;
    coherence *maps = root_of(in)->coherence;
    change_count none = {0};
    TRY(pool_block_order(in->block, fill));
    TRY(hazards_order_write(maps, bytes, fill));
    TRY(command_list_reserve(&in->block->users));
    TRY(command_list_reserve(&site->user->dependencies));
    TRY(hazards_reserve(maps, fill->queue, keeps_writer ? one_change(bytes) : none, in->place,
                        keeps_writer ? none : one_change(bytes)));
    TRY(transfer_submit(fill, site->spare));
    command_list_keep_latest(&in->block->users, fill);
    if (keeps_writer)
        hazards_note_read(maps, bytes, fill);
    else
        hazards_set_writer(maps, in->place, bytes, fill);
    return command_depend(site->user, fill, UINT64_MAX);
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
    return may_be_skipped ? clear_bytes(site, &part->bytes, part->writer) : MQY_OK;
}

static mqy_result clear_run(const clearing_site *site, const footprint *run)
{
    memory_extent *in = site->at.extent;
    const coherence *maps = root_of(in)->coherence;
    fragment_list parts = {0};
    mqy_result result = range_map_reserve(&in->cleared, 1);
    if (result == MQY_OK)
        result = survey_missing(maps, in->place, run, &parts);
    if (result == MQY_OK)
        result = survey_present(maps, in->place, run, &parts);
    for (size_t i = 0; i < parts.count && result == MQY_OK; i++)
        result = clear_fragment(site, &parts.items[i]);
    if (result == MQY_OK)
        range_map_assign(&in->cleared, run->begin, run->end, 1);
    fragment_list_free(&parts);
    return result;
}

mqy_result clearing_prepare(root_buffer *root, place where, const footprint *bytes, command *user,
                            supply *spare)
{
    clearing_site site = {residency_find(root->residency, where, bytes->begin, bytes->end), user, spare};
    const memory_extent *in = site.at.extent;
    if (!in || in->block->release != RELEASE_TO_POOL) /* the caller's own memory has had no other owner */
        return MQY_OK;
    TRY(validity_undo_failed_fetches(root->coherence, where));
    for (range_entry run = {.end = bytes->begin}; run.end < bytes->end;) {
        run = range_map_stretch(&in->cleared, run.end, bytes->end);
        if (run.value == 0)
            TRY(clear_run(&site, &(footprint){.begin = run.begin, run.end}));
    }
    return MQY_OK;
}
