#include "migration/fetch.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/batch.h"
#include "migration/clearing.h"

#define SMALLEST_WINDOW MIB
#define LARGEST_WINDOW (32 * MIB)

enum {
    FEWEST_LISTED_HOPS = 64
};

/* ---- One batch ---- */

/* A hop whose writer may yet fail gets a command behind the copy that moves nothing, and carries that fate
 * across. */
static mqy_result list_writer(const batch *work, size_t index, command *copy, command_list *writers)
{
    const hop *part = &work->hops[index];
    TRY(command_list_reserve(writers));
    if (!part->writer) {
        command_list_append(writers, copy, 0);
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
        TRY(command_depend(carrier, copy, UINT64_MAX));
    }
    return command_depend(writers->links[index].command, part->writer, part->bytes.end);
}

/* The maps take many runs faster together. *list stays NULL unless the copy is the writer of them all. */
static mqy_result list_if_many(const batch *work, run_list **list)
{
    for (size_t i = 0; i < work->count; i++) {
        if (work->count < FEWEST_LISTED_HOPS || work->hops[i].writer)
            return MQY_OK;
    }
    TRY(run_list_create(work->count, list));
    for (const hop *each = work->hops; each < work->hops + work->count; each++)
        run_list_append(*list, (byte_run){each->bytes.begin, each->bytes.end});
    return MQY_OK;
}

static mqy_result order_hops(const batch *work, command *copy)
{
    for (const hop *each = work->hops; each < work->hops + work->count; each++) {
        TRY(hazards_order_fetch(work->root->coherence, work->to, &each->bytes, copy));
        TRY(clearing_order_fetch(each, copy));
    }
    return MQY_OK;
}

static mqy_result reserve_and_submit(const batch *work, command *copy, change_count changes)
{
    TRY(validity_reserve_copies(work->root->coherence, work->to, changes));
    TRY(hazards_reserve(work->root->coherence, work->queue, (change_count){0}, work->to, changes));
    return batch_submit_copy(work, copy);
}

/* As a writer it also guards its source, since a write waits for the writers in every place. */
static void record(const batch *work, const footprint *bytes, command *writer)
{
    hazards_set_writer(work->root->coherence, work->to, bytes, writer);
    validity_note_copy(work->root->coherence, work->to, bytes);
}

static mqy_result submit_and_record_list(const batch *work, command *copy, const run_list *list)
{
    footprint bytes = footprint_of_list(list);
    hazards_expect_list(work->root->coherence, list);
    TRY(reserve_and_submit(work, copy, one_change(&bytes)));
    record(work, &bytes, copy);
    return MQY_OK;
}

static mqy_result submit_and_record(const batch *work, command *copy, command_list *writers)
{
    change_count changes = {0};
    for (size_t i = 0; i < work->count; i++) {
        TRY(list_writer(work, i, copy, writers));
        change_count_add(&changes, &work->hops[i].bytes);
    }
    TRY(reserve_and_submit(work, copy, changes));
    for (size_t i = 0; i < writers->count; i++) {
        command *writer = writers->links[i].command;
        if (writer != copy && (i == 0 || writer != writers->links[i - 1].command))
            (void)queue_submit(writer); /* never refused: it waits for nothing that the copy did not */
        record(work, &work->hops[i].bytes, writer);
    }
    return MQY_OK;
}

static mqy_result follow(command *reader, const batch *work, command *copy)
{
    TRY(command_depend(reader, copy, UINT64_MAX));
    for (const hop *part = work->hops; part < work->hops + work->count; part++) {
        if (part->writer)
            TRY(command_depend(reader, part->writer, part->bytes.end));
    }
    return MQY_OK;
}

static mqy_result submit_batch(batch *work, command *reader, command **copy)
{
    TRY(batch_create_copy(work, copy));
    if (reader)
        TRY(follow(reader, work, *copy));
    if (work->own_block)
        return batch_submit_copy(work, *copy);
    run_list *list = NULL;
    TRY(order_hops(work, *copy));
    TRY(list_if_many(work, &list));
    command_list writers = {0};
    mqy_result result =
        list ? submit_and_record_list(work, *copy, list) : submit_and_record(work, *copy, &writers);
    object_release((object *)list);
    command_list_free(&writers);
    return result;
}

/* reader may be NULL. So may last, which else gets a reference to the last copy. */
static mqy_result submit_all(batch work, hop_list *hops, command *reader, command **last)
{
    for (size_t first = 0; first < hops->count; first += work.count) {
        work.hops = &hops->items[first];
        work.count = hops_batch_size(work.hops, hops->count - first);
        work.produced = NULL;
        if (!work.is_write_back)
            residency_note_fetch(work.root->residency, work.hops->from, &work.hops->from_at);
        command *copy = NULL;
        mqy_result result = submit_batch(&work, reader, &copy);
        if (result == MQY_OK && last && first + work.count == hops->count)
            *last = command_retain(copy);
        command_release(copy);
        TRY(result);
        if (work.produced)
            work.supply->produced_bytes += work.produced->size;
    }
    return MQY_OK;
}

/* ---- What is missing ---- */

/* Asking a device takes a call, so it asks only where there is a choice. */
static uint64_t find_lost_places(const memory_space *space, const fragment_list *missing)
{
    uint64_t choices = 0;
    uint64_t lost = 0;
    for (const fragment *part = missing->items; part < missing->items + missing->count; part++)
        choices |= part->good & ~place_bit(part->origin) ? part->good : 0;
    for (place where = PLACE_FIRST_DEVICE; choices >> where != 0; where++)
        lost |= (choices & place_bit(where)) && place_is_lost(space, where) ? place_bit(where) : 0;
    return lost;
}

static mqy_result fetch_listed(batch work, const fragment_list *missing, hop_list *hops, command *reader)
{
    uint64_t lost = find_lost_places(work.root->space, missing);
    for (const fragment *part = missing->items; part < missing->items + missing->count; part++)
        TRY(hops_add(hops, work.root, part, hops_choose_source(work.queue, part, work.to, lost), work.to));
    hops_sort(hops);
    if (reader)
        return submit_all(work, hops, reader, NULL);
    TRY(queue_for_fetch(work.queue, &work.queue));
    mqy_result result = submit_all(work, hops, NULL, NULL);
    mqy_queue_release(work.queue);
    return result;
}

/* A producer's ranges pass through system memory, so they go a window at a time. A try that lacks a block
 * leaves the rest to the next one, which cannot be where nothing is recorded. */
static uint64_t producers_window(const batch *work)
{
    const root_buffer *root = work->root;
    if (!root_source(root) || source_kind_of(root_source(root)) != SOURCE_PRODUCES_RANGES ||
        work->own_block || work->supply->must_finish_at_once)
        return 0;
    uint64_t share = min_u64(tier_limit(&root->space->tiers[PLACE_HOST]) / 4, LARGEST_WINDOW);
    uint64_t window = max_u64(share - share % SMALLEST_WINDOW, SMALLEST_WINDOW);
    return root->image ? round_up(window, root->image->pixel_size) : window;
}

static mqy_result fetch(batch work, const footprint *bytes, command *reader)
{
    fragment_list missing = {0};
    hop_list hops = {.window = producers_window(&work)};
    mqy_result result = survey_missing(work.root->coherence, work.to, bytes, &missing);
    if (result == MQY_OK && missing.count > 0)
        result = fetch_listed(work, &missing, &hops, reader);
    free(hops.items);
    fragment_list_free(&missing);
    return result;
}

mqy_result fetch_missing(root_buffer *root, mqy_queue *queue, place to, const footprint *bytes, supply *spare)
{
    if (validity_covers(root->coherence, to, bytes))
        return MQY_OK;
    return fetch((batch){root, queue, spare, .to = to}, bytes, NULL);
}

mqy_result fetch_into_block(root_buffer *root, const footprint *bytes, pool_block *block,
                            uint64_t block_begin, command *reader, supply *spare)
{
    batch work = {root, reader->queue, spare, PLACE_ZERO, block, .own_block_begin = block_begin};
    return fetch(work, bytes, reader);
}

/* ---- Write-backs ---- */

static mqy_result submit_write_back(batch work, hop_list *hops, command **done)
{
    hops_sort(hops);
    if (hops_batch_size(hops->items, hops->count) == hops->count)
        return submit_all(work, hops, NULL, done);
    command *last;
    TRY(command_create(work.queue, ROLE_FETCH, &last));
    mqy_result result = submit_all(work, hops, last, NULL);
    if (result == MQY_OK)
        result = queue_submit(last);
    if (result == MQY_OK)
        *done = last;
    else
        command_release(last);
    return result;
}

mqy_result fetch_fragments(root_buffer *root, mqy_queue *job, place from, place to,
                           const fragment_list *parts, command **done)
{
    hop_list hops = {0};
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < parts->count && result == MQY_OK; i++)
        result = hops_add(&hops, root, &parts->items[i], from, to);
    if (result == MQY_OK) /* a copy out of memory needs no supply */
        result = submit_write_back((batch){root, job, NULL, to, .is_write_back = true}, &hops, done);
    free(hops.items);
    return result;
}
