#include "transfer/host_move.h"

#include "base/workers.h"
#include "transfer/store.h"
#include "transfer/streaming_copy.h"

#define SMALLEST_STREAMED (64 * KIB)
#define CHUNK_SIZE (2 * MIB)

static mqy_result move_rows_of_store(const move *part)
{
    store *bytes = part->to.is_store ? part->to.at.memory : part->from.at.memory;
    uint64_t width = part->extent.width;
    for (uint64_t done = 0; done < move_size(part); done += width) {
        move row = move_part(part, done, done + width);
        TRY(part->to.is_store ? bytes->write(bytes, row.to.at.offset, width, move_address(&row.from))
                              : bytes->read(bytes, row.from.at.offset, width, move_address(&row.to)));
    }
    return MQY_OK;
}

mqy_result host_move_part(const move *part)
{
    if (move_has_store(part))
        return move_rows_of_store(part);
    if (!part->pattern && part->extent.height == 1 && part->extent.width >= SMALLEST_STREAMED)
        streaming_copy(move_address(&part->to), move_address(&part->from), part->extent.width);
    else
        move_on_host(part);
    return MQY_OK;
}

/* A store is written only from memory. */
static mqy_result move_through_memory(const move *run)
{
    char *bytes = malloc(run->extent.width);
    if (!bytes)
        return FAIL_NO_MEMORY("a copy into the cache folder");
    move first_hop = *run;
    first_hop.to = host_end(bytes);
    mqy_result result = host_move_part(&first_hop);
    if (result == MQY_OK)
        result = host_move_part(&(move){run->to, host_end(bytes), .extent = run->extent});
    free(bytes);
    return result;
}

static mqy_result move_chunk(void *argument, uint64_t chunk)
{
    const move *work = argument;
    uint64_t end = min_u64((chunk + 1) * CHUNK_SIZE, move_size(work));
    for (uint64_t at = chunk * CHUNK_SIZE; at < end;) {
        move part = move_part(work, at, end);
        TRY(part.to.is_store && (part.pattern || part.from.is_store) ? move_through_memory(&part)
                                                                     : host_move_part(&part));
        at += move_size(&part);
    }
    return MQY_OK;
}

mqy_result host_move_run(const move *work)
{
    /* Only migrations have pieces. The caller's own moves may have patterns, which cannot be cut anywhere. */
    if (!work->pieces) {
        move_on_host(work);
        return MQY_OK;
    }
    if (move_size(work) <= CHUNK_SIZE)
        return move_chunk((move *)work, 0);
    return workers_run_each(move_chunk, (move *)work, divide_up(move_size(work), CHUNK_SIZE));
}
