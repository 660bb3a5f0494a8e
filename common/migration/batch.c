#include "migration/batch.h"

#include "migration/production.h"
#include "migration/reasons.h"
#include "migration/transfers.h"
#include "transfer/zero_store.h"

/* What a copy keeps. */
typedef struct piece_list {
    object object;
    store *stores[2]; /* those that are its ends */
    move_piece pieces[];
} piece_list;

static void destroy_pieces(object *self)
{
    piece_list *list = (piece_list *)self;
    for (size_t i = 0; i < COUNT_OF(list->stores); i++)
        object_release((object *)list->stores[i]);
    free(list);
}

static store *retain_store(const move_end *end)
{
    return end->is_store ? (store *)object_retain(end->at.memory) : NULL;
}

static pool_block *block_at(const extent_run *at)
{
    return at->extent ? at->extent->block : NULL;
}

static pool_block *destination_block(const batch *work)
{
    return work->own_block ? work->own_block : block_at(&work->hops->to_at);
}

/* Between the starts of the two blocks or stores. */
static move empty_move(const batch *work)
{
    const hop *first = work->hops;
    move whole = {root_end(work->root, work->to, &(extent_run){.extent = first->to_at.extent}),
                  root_end(work->root, first->from, &(extent_run){.extent = first->from_at.extent}),
                  .extent = linear_extent(0)};
    if (work->own_block) {
        whole.to = end_of_host_block(work->own_block);
        whole.to.at.offset -= work->own_block_begin;
    }
    return whole;
}

static move rect_between(move_end to, move_end from, const footprint *bytes)
{
    to.pitches = from.pitches = bytes->pitches;
    move rect = {to, from, .extent = {bytes->width, bytes->height, 1}};
    move_simplify(&rect);
    return rect;
}

move move_of_zero_rect(move_end to, const footprint *bytes)
{
    return rect_between(to, (move_end){.at = {zero_store(), 0}, .is_store = true}, bytes);
}

static move move_of_rect(const batch *work)
{
    const hop *only = work->hops;
    move ends = empty_move(work);
    ends.to.at.offset += only->to_at.offset;
    ends.from.at.offset += only->from_at.offset;
    return only->from == PLACE_ZERO ? move_of_zero_rect(ends.to, &only->bytes)
                                    : rect_between(ends.to, ends.from, &only->bytes);
}

/* Bytes that are known to be lost stay behind. */
static move move_of_runs(const batch *work, move_piece *pieces)
{
    move whole = empty_move(work);
    whole.pieces = pieces;
    if (work->hops->from == PLACE_ZERO) {
        whole.pattern = "";
        whole.pattern_size = 1;
    }
    move_piece previous_end = {UINT64_MAX, 0, 0};
    for (const hop *each = work->hops; each < work->hops + work->count; each++) {
        uint64_t size = each->bytes.end - each->bytes.begin;
        if (each->is_lost)
            continue;
        if (each->to_at.offset != previous_end.to || each->from_at.offset != previous_end.from)
            pieces[whole.piece_count++] = (move_piece){each->to_at.offset, each->from_at.offset, 0};
        whole.extent.width += size;
        pieces[whole.piece_count - 1].packed_end = whole.extent.width;
        previous_end = (move_piece){each->to_at.offset + size, each->from_at.offset + size, 0};
    }
    return whole;
}

static mqy_result order_copy(const batch *work, command *copy)
{
    if (destination_block(work))
        TRY(pool_block_order(destination_block(work), copy));
    for (const hop *each = work->hops; each < work->hops + work->count; each++) {
        if (!each->writer || (each > work->hops && each->writer == each[-1].writer))
            continue;
        transfer_expect_late_source(copy);
        TRY(command_depend(copy, each->writer, 0));
    }
    return MQY_OK;
}

/* It takes over the list. */
static mqy_result create_with(const batch *work, const move *whole, piece_list *list, command **copy)
{
    object_init(&list->object, destroy_pieces);
    list->stores[0] = retain_store(&whole->to);
    list->stores[1] = retain_store(&whole->from);
    mqy_result result = transfer_create(work->queue, ROLE_FETCH, whole, copy);
    if (result != MQY_OK) {
        object_release(&list->object);
        return result;
    }
    (*copy)->kept = &list->object;
    if (work->hops->from != PLACE_ZERO)
        transfer_count_as_migration(*copy);
    if ((*copy)->trace)
        explain_migration((*copy)->trace, work->root, work->hops, work->to, work->is_write_back);
    return order_copy(work, *copy);
}

mqy_result batch_create_copy(batch *work, command **copy)
{
    piece_list *list = malloc(sizeof *list + work->count * sizeof(move_piece));
    if (!list)
        return FAIL_NO_MEMORY("the ranges to fetch");
    bool is_rect = work->hops->bytes.width && !work->hops->is_lost;
    move whole = is_rect ? move_of_rect(work) : move_of_runs(work, list->pieces);
    if (work->hops->from != PLACE_SOURCE || source_kind_of(root_source(work->root)) == SOURCE_FILES)
        return create_with(work, &whole, list, copy);

    command *producer = NULL;
    mqy_result result = production_start_for_move(work->root, work->queue, work->supply, &whole, list->pieces,
                                                  &producer, &work->produced);
    if (result == MQY_OK)
        result = create_with(work, &whole, list, copy);
    else
        free(list);
    if (result == MQY_OK) {
        transfer_expect_late_source(*copy);
        result = command_depend(*copy, producer, UINT64_MAX);
    }
    command_release(producer);
    return result;
}

mqy_result batch_submit_copy(const batch *work, command *copy)
{
    pool_block *blocks[] = {destination_block(work),
                            work->produced ? work->produced : block_at(&work->hops->from_at)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (blocks[i])
            TRY(command_list_reserve(&blocks[i]->users));
    }
    TRY(transfer_submit(copy, work->supply));
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (blocks[i])
            command_list_keep_latest(&blocks[i]->users, copy);
    }
    return MQY_OK;
}
