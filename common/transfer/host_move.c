#include "transfer/host_move.h"

#include "base/workers.h"
#include "kernels/block_list.h"
#include "transfer/store.h"
#include "transfer/streaming_copy.h"

#define SMALLEST_STREAMED (64 * KIB)
#define CHUNK_SIZE (2 * MIB)

enum {
    LONGEST_LIST = 256 /* in one call of a store */
};

static void copy_run(char *to, const char *from, uint64_t size)
{
    if (size >= SMALLEST_STREAMED)
        streaming_copy(to, from, size);
    else
        memcpy(to, from, size);
}

static void copy_pieces(const move_hop *hop)
{
    size_t index = move_piece_at(hop->whole, hop->begin);
    for (uint64_t at = hop->begin; at < hop->end; index++) {
        move_piece piece = move_hop_piece(hop, index);
        mqy_location to = hop->kind == HOP_PACKING ? (mqy_location){hop->packed, 0} : hop->whole->to.at;
        mqy_location from = hop->kind == HOP_UNPACKING ? (mqy_location){hop->packed, 0} : hop->whole->from.at;
        to.offset += piece.to;
        from.offset += piece.from;
        copy_run(location_address(to), location_address(from), hop->begin + piece.packed_end - at);
        at = hop->begin + piece.packed_end;
    }
}

static void move_in_memory(const move_hop *hop)
{
    for (uint64_t at = hop->begin; at < hop->end;) {
        move part = move_hop_part(hop, at);
        if (!part.pattern && part.extent.height == 1)
            copy_run(move_address(&part.to), move_address(&part.from), part.extent.width);
        else
            move_on_host(&part);
        at += move_size(&part);
    }
}

static store_rows first_slice(const move *part)
{
    const move_end *stored = part->to.is_store ? &part->to : &part->from;
    const move_end *memory = part->to.is_store ? &part->from : &part->to;
    return (store_rows){stored->at.offset,   move_address(memory), part->extent.width,
                        part->extent.height, stored->pitches.row,  memory->pitches.row};
}

static mqy_result move_with_store(const move_hop *hop, store *bytes, bool writes)
{
    store_rows list[LONGEST_LIST];
    for (uint64_t at = hop->begin; at < hop->end;) {
        size_t count = 0;
        for (; count < LONGEST_LIST && at < hop->end; count++) {
            move part = move_hop_part(hop, at);
            list[count] = first_slice(&part);
            at += list[count].width * list[count].count;
        }
        TRY((writes ? bytes->write : bytes->read)(bytes, list, count));
    }
    return MQY_OK;
}

mqy_result host_move_hop(const move_hop *hop)
{
    const move *work = hop->whole;
    if (work->to.is_store && hop->kind != HOP_PACKING)
        return move_with_store(hop, work->to.at.memory, true);
    if (work->from.is_store && hop->kind != HOP_UNPACKING)
        return move_with_store(hop, work->from.at.memory, false);
    if (work->pieces && !work->pattern && hop->begin < hop->end)
        copy_pieces(hop);
    else
        move_in_memory(hop);
    return MQY_OK;
}

/* A store is written only from memory. */
static mqy_result move_through_memory(const move *work, uint64_t begin, uint64_t end)
{
    char *bytes = malloc(end - begin);
    if (!bytes)
        return FAIL_NO_MEMORY("a copy into the cache folder");
    mqy_result result = host_move_hop(&(move_hop){work, begin, end, HOP_PACKING, bytes});
    if (result == MQY_OK)
        result = host_move_hop(&(move_hop){work, begin, end, HOP_UNPACKING, bytes});
    free(bytes);
    return result;
}

static mqy_result move_chunk(void *argument, uint64_t chunk)
{
    const move *work = argument;
    uint64_t begin = chunk * CHUNK_SIZE;
    uint64_t end = min_u64(begin + CHUNK_SIZE, move_size(work));
    if (work->to.is_store && (work->pattern || work->from.is_store))
        return move_through_memory(work, begin, end);
    return host_move_hop(&(move_hop){work, begin, end, .kind = HOP_DIRECT});
}

mqy_result host_move_run(const move *work)
{
    if (move_size(work) == 0)
        return MQY_OK;
    /* The caller's own moves may have patterns, which cannot be cut anywhere. They have no pieces or stores.
     */
    if (!work->pieces && !move_has_store(work)) {
        move_on_host(work);
        return MQY_OK;
    }
    if (move_size(work) <= CHUNK_SIZE)
        return move_chunk((move *)work, 0);
    return workers_run_each(move_chunk, (move *)work, divide_up(move_size(work), CHUNK_SIZE));
}
