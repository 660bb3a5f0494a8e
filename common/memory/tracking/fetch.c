#include "memory/tracking/fetch.h"

#include "memory/commands/transfers.h"
#include "memory/reasons.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

/* What a copy of many fragments keeps. */
typedef struct piece_list {
    object object;
    store *stores[2]; /* those that are its ends */
    move_piece pieces[];
} piece_list;

/* The fragments that come from one source. */
typedef struct batch {
    mqy_queue *queue;
    const buffer_use *use;
    place source;
    const fragment *fragments;
    size_t count;
    move_end to;          /* where the root's first byte would lie */
    pool_block *to_block; /* NULL for a store */
    bool is_eviction;
    command *copy;
} batch;

/* Bytes that are known to be lost stay behind. */
static uint64_t intact_end(const fragment *part)
{
    if (!part->writer || !command_lost(part->writer, part->end))
        return part->end;
    return max_u64(part->begin, part->writer->intact_below);
}

static void list_pieces(const batch *work, move_piece *pieces, move *whole)
{
    uint64_t previous_end = UINT64_MAX;
    for (const fragment *part = work->fragments; part < work->fragments + work->count; part++) {
        uint64_t end = intact_end(part);
        if (end == part->begin)
            continue;
        if (part->begin != previous_end)
            pieces[whole->piece_count++] = (move_piece){part->begin, part->begin, 0};
        whole->extent.width += end - part->begin;
        pieces[whole->piece_count - 1].packed_end = whole->extent.width;
        previous_end = end;
    }
}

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

static mqy_result create_copy(batch *work)
{
    static const char zero;
    piece_list *list = malloc(sizeof *list + work->count * sizeof(move_piece));
    if (!list)
        return FAIL_NO_MEMORY("the ranges to fetch");
    object_init(&list->object, destroy_pieces);
    root_buffer *root = work->use->root;
    move whole = {work->to, root_end(root, work->source), linear_extent(0), .pieces = list->pieces};
    if (work->source == PLACE_ZERO) {
        whole.pattern = &zero;
        whole.pattern_size = 1;
    }
    list_pieces(work, list->pieces, &whole);
    mqy_result result = transfer_create(work->queue, ROLE_FETCH, &whole, &work->copy);
    if (result != MQY_OK) {
        free(list);
        return result;
    }
    list->stores[0] = retain_store(&whole.to);
    list->stores[1] = retain_store(&whole.from);
    work->copy->kept = &list->object;
    if (work->copy->trace)
        explain_fetch(work->copy->trace, work->use, work->fragments, work->is_eviction);
    if (work->to_block)
        TRY(pool_block_order(work->to_block, work->copy));
    for (size_t i = 0; i < work->count; i++) {
        if (!work->fragments[i].writer)
            continue;
        transfer_expect_late_source(work->copy);
        TRY(command_depend(work->copy, work->fragments[i].writer, 0));
    }
    return MQY_OK;
}

static mqy_result submit_copy(const batch *work)
{
    pool_block *blocks[] = {work->to_block, work->use->root->replicas[work->source].block};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (blocks[i])
            TRY(command_list_reserve(&blocks[i]->users));
    }
    pool_block *scratch;
    TRY(transfer_take_scratch(work->copy, &scratch));
    mqy_result result = queue_submit(work->copy);
    transfer_give_scratch(work->copy, scratch, result == MQY_OK);
    TRY(result);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (blocks[i])
            command_list_keep_latest(&blocks[i]->users, work->copy);
    }
    return MQY_OK;
}

/* The copy moves the fragments whatever becomes of their writers. A fragment whose writer may yet fail gets
 * a command behind the copy that moves nothing, and carries that fate across. */
static mqy_result list_writer(const batch *work, size_t index, command_list *writers)
{
    const fragment *part = &work->fragments[index];
    TRY(command_list_reserve(writers));
    if (!part->writer) {
        command_list_append(writers, work->copy, 0);
        return MQY_OK;
    }
    if (index > 0 && part[-1].writer == part->writer) {
        command_list_append(writers, writers->links[index - 1].command, 0);
    } else {
        command *carrier;
        TRY(command_create(work->queue, ROLE_FETCH, &carrier));
        command_list_append(writers, carrier, 0);
        command_release(carrier);
        carrier->is_brief = true;
        TRY(command_depend(carrier, work->copy, UINT64_MAX));
    }
    return command_depend(writers->links[index].command, part->writer, part->end);
}

static mqy_result submit_and_record(const batch *work, command_list *writers)
{
    root_buffer *root = work->use->root;
    place to = work->use->place;
    for (size_t i = 0; i < work->count; i++) {
        footprint bytes = footprint_linear(work->fragments[i].begin, work->fragments[i].end);
        TRY(hazards_order_fetch(root, to, &bytes, work->copy));
        TRY(list_writer(work, i, writers));
    }
    TRY(range_map_reserve(&root->validity, work->count));
    TRY(hazards_reserve(root, work->queue, 0, to, work->count));
    TRY(submit_copy(work));

    for (size_t i = 0; i < work->count; i++) {
        const fragment *part = &work->fragments[i];
        command *writer = writers->links[i].command;
        if (writer != work->copy && (i == 0 || writer != writers->links[i - 1].command))
            (void)queue_submit(writer); /* never refused: it waits for nothing that the copy did not */
        /* As a writer it also guards its source, since a write waits for the writers in every place. */
        hazards_set_writer(root, to, part->begin, part->end, writer);
        range_map_assign(&root->validity, part->begin, part->end, part->validity | place_bit(to));
    }
    return MQY_OK;
}

static mqy_result submit_for_reader(const batch *work, command *reader)
{
    TRY(command_depend(reader, work->copy, UINT64_MAX));
    for (const fragment *part = work->fragments; part < work->fragments + work->count; part++) {
        if (part->writer)
            TRY(command_depend(reader, part->writer, part->end));
    }
    return submit_copy(work);
}

/* reader and copy may be NULL. */
static mqy_result run_batch(batch work, command *reader, command **copy)
{
    command_list writers = {0};
    mqy_result result = create_copy(&work);
    if (result == MQY_OK)
        result = reader ? submit_for_reader(&work, reader) : submit_and_record(&work, &writers);
    command_list_free(&writers);
    if (result == MQY_OK && copy)
        *copy = command_retain(work.copy);
    command_release(work.copy);
    return result;
}

static int by_source_and_offset(const void *a, const void *b)
{
    const fragment *first = a;
    const fragment *second = b;
    int order = compare_u64(first->source, second->source);
    return order != 0 ? order : compare_u64(first->begin, second->begin);
}

static mqy_result fetch(batch work, command *reader)
{
    fragment_list missing = {0};
    mqy_queue *chosen = NULL;
    mqy_result result = sources_find(work.queue, work.use, &missing);
    if (result == MQY_OK && missing.count > 0 && !reader)
        result = queue_for_fetch(work.queue, &chosen);
    if (chosen)
        work.queue = chosen;
    if (missing.count > 1)
        qsort(missing.items, missing.count, sizeof(fragment), by_source_and_offset);
    for (size_t first = 0; result == MQY_OK && first < missing.count; first += work.count) {
        work.fragments = &missing.items[first];
        work.source = work.fragments->source;
        work.count = 1;
        while (first + work.count < missing.count && work.fragments[work.count].source == work.source)
            work.count++;
        root_touch(work.use->root, work.source);
        result = run_batch(work, reader, NULL);
    }
    mqy_queue_release(chosen);
    fragment_list_free(&missing);
    return result;
}

static batch batch_into_place(mqy_queue *queue, const buffer_use *use)
{
    const root_buffer *root = use->root;
    return (batch){queue, use, .to = root_end(root, use->place),
                   .to_block = root->replicas[use->place].block};
}

mqy_result fetch_missing(mqy_queue *queue, const buffer_use *use)
{
    root_buffer *root = use->root;
    TRY(validity_undo_failed_fetches(root, use->place, &use->bytes));
    if (validity_is_known_to_suit(use))
        return MQY_OK;
    return fetch(batch_into_place(queue, use), NULL);
}

mqy_result fetch_fragments(mqy_queue *queue, const buffer_use *use, const fragment_list *list, command **copy)
{
    batch work = batch_into_place(queue, use);
    work.source = list->items->source;
    work.fragments = list->items;
    work.count = list->count;
    work.is_eviction = true;
    return run_batch(work, NULL, copy);
}

mqy_result fetch_into_block(const buffer_use *use, pool_block *block, command *reader)
{
    batch work = {reader->queue, use, .to = end_of_host_block(block), .to_block = block};
    work.to.at.offset -= use->bytes.begin;
    return fetch(work, reader);
}
