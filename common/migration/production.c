#include "migration/production.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/transfers.h"
#include "pool/host_memory.h"

/* What the command keeps. */
typedef struct production {
    object object;
    source *from;
    char *to;
    size_t count;
    struct {
        uint64_t begin, size, offset;
    } ranges[];
} production;

static void destroy_production(object *self)
{
    object_release(&((production *)self)->from->store.object);
    free(self);
}

static mqy_result run_producer(command *self)
{
    const production *work = (const production *)self->kept;
    for (size_t i = 0; i < work->count; i++)
        TRY(source_produce(work->from, self, work->ranges[i].begin, work->ranges[i].size,
                           work->to + work->ranges[i].offset));
    return MQY_OK;
}

/* Its ranges and its memory have yet to be filled in. */
static mqy_result create_producer(const root_buffer *root, mqy_queue *job, command_role role, size_t count,
                                  command **created)
{
    TRY(queue_reserve_function(job));
    TRY(command_create(job, role, created));
    production *work = malloc(sizeof *work + count * sizeof *work->ranges);
    if (!work)
        return FAIL_NO_MEMORY("a producer's ranges");
    *work = (production){.from = root_source(root), .count = count};
    object_init(&work->object, destroy_production);
    object_retain(&work->from->store.object);
    (*created)->kept = &work->object;
    (*created)->mode = RUN_ON_HOST;
    (*created)->may_stall = true;
    (*created)->run = run_producer;
    return MQY_OK;
}

/* ---- Once ---- */

bool production_is_pending(const root_buffer *root)
{
    return root_source(root) && source_kind_of(root_source(root)) == SOURCE_PRODUCES_ONCE &&
           validity_has_any(root->coherence, PLACE_SOURCE);
}

static mqy_result submit_once(root_buffer *root, command *producer, pool_block *block, tier *from)
{
    production *work = (production *)producer->kept;
    work->to = host_block_address(block);
    work->ranges->begin = work->ranges->offset = 0;
    work->ranges->size = root->size;
    footprint all = root_bytes(root);
    memory_extent *made;
    TRY(validity_reserve_writes(root->coherence, from->place, one_change(&all)));
    TRY(hazards_reserve(root->coherence, producer->queue, (change_count){0}, from->place, one_change(&all)));
    TRY(command_list_reserve(&block->users));
    TRY(residency_add(root->residency, from->place, block, NULL, &made));
    extent_enter(made, from, true);
    (void)queue_submit(producer); /* a job refuses nothing */
    command_list_keep_latest(&block->users, producer);
    hazards_note_write(root->coherence, from->place, &all, producer);
    validity_note_write(root->coherence, from->place, &all);
    return MQY_OK;
}

mqy_result production_start(root_buffer *root, mqy_queue *queue, supply *spare)
{
    pool_block *block;
    tier *from;
    TRY(supply_take_for_extent(
        spare, (shortage){root->size, .skips_system_memory = root->skips_system_memory}, &block, &from));
    mqy_queue *job = NULL;
    command *producer = NULL;
    mqy_result result = queue_create_job(queue_background(queue), queue, &job);
    if (result == MQY_OK)
        result = create_producer(root, job, ROLE_SUPPORT, 1, &producer);
    if (result == MQY_OK)
        result = submit_once(root, producer, block, from);
    if (result != MQY_OK)
        supply_give_back(spare, block);
    command_release(producer);
    mqy_queue_release(job);
    return result;
}

/* ---- By range ---- */

/* Each range is aligned in the block as it is in the root. Returns the size that they take. */
static uint64_t lay_out(production *work, const move_piece *pieces)
{
    uint64_t end = 0;
    for (size_t i = 0; i < work->count; i++) {
        work->ranges[i].begin = pieces[i].from;
        work->ranges[i].size = pieces[i].packed_end - (i > 0 ? pieces[i - 1].packed_end : 0);
        work->ranges[i].offset = end + (pieces[i].from - end) % _Alignof(max_align_t);
        end = work->ranges[i].offset + work->ranges[i].size;
    }
    return end;
}

static mqy_result submit_for_move(const root_buffer *root, command *producer, supply *spare,
                                  move_piece *pieces, pool_block **block)
{
    production *work = (production *)producer->kept;
    TRY(supply_lend(spare, (shortage){lay_out(work, pieces), .tier = &root->space->tiers[PLACE_HOST]},
                    block));
    work->to = host_block_address(*block);
    for (size_t i = 0; i < work->count; i++)
        pieces[i].from = work->ranges[i].offset;
    TRY(queue_submit(producer));
    pool_block_add_user(*block, producer);
    return MQY_OK;
}

mqy_result production_start_for_move(root_buffer *root, mqy_queue *queue, supply *spare, move *work,
                                     move_piece *pieces, command **producer, pool_block **block)
{
    mqy_queue *job;
    TRY(queue_create_job(queue_background(queue), queue, &job));
    mqy_result result = create_producer(root, job, ROLE_FETCH, work->piece_count, producer);
    if (result == MQY_OK)
        result = submit_for_move(root, *producer, spare, pieces, block);
    if (result == MQY_OK)
        work->from = end_of_host_block(*block);
    mqy_queue_release(job);
    return result;
}
