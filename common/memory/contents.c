#include "memory/contents.h"

#include "memory/tiers/room.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"
#include "pool/host_memory.h"
#include "source/source.h"

typedef struct production {
    source *from;
    void *to;
} production;

/* Contents that never change are not written back, and so would never get into pinned memory. But pinning is
 * slow, and pays only for what will cross the link again and again. */
static bool starts_pinned(const root_buffer *root)
{
    const tier *tiers = root->space->tiers;
    return (tiers[PLACE_FIRST_DEVICE].limit != NO_LIMIT || root->skips_system_memory) &&
           root->whole.size <= tiers[PLACE_PINNED].limit;
}

static mqy_result allocate_on_host(root_buffer *root, place *where)
{
    *where = PLACE_PINNED;
    tier *tiers = root->space->tiers;
    mqy_result result =
        starts_pinned(root) ? root_allocate(root, *where, &tiers[*where], true) : MQY_ERROR_OUT_OF_MEMORY;
    if (result != MQY_ERROR_OUT_OF_MEMORY)
        return result;
    *where = PLACE_HOST;
    return root_allocate(root, *where, &tiers[*where], true);
}

mqy_result contents_start_on_host(root_buffer *root, char **address)
{
    place where;
    TRY(allocate_on_host(root, &where));
    *address = host_block_address(root->replicas[where].block);
    return validity_start(root, where);
}

mqy_result contents_start_in_source(const char *what, root_buffer *root, const mqy_source *desc,
                                    bool other_contents)
{
    if (!desc)
        return MQY_OK;
    if (other_contents)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: a source goes with neither initial data nor MQY_BUFFER_HOST_ALLOCATED", what);
    source *created;
    TRY(source_create(what, desc, &root->space->object, root->whole.size, &created));
    root->replicas[PLACE_SOURCE].store = &created->store;
    if (root->whole.size == 0)
        return MQY_OK;
    root->produce = source_kind_of(created) == SOURCE_FILES ? NULL : created;
    TRY(validity_start(root, PLACE_SOURCE));
    uint64_t in_source = range_map_stretch(&root->validity, 0, 1).value;
    range_map_clear(&root->validity);
    for (range_entry covered = {0}; source_next_range(created, covered.end, &covered);) {
        TRY(range_map_reserve(&root->validity, 1));
        range_map_assign(&root->validity, covered.begin, covered.end, in_source);
    }
    return MQY_OK;
}

static mqy_result run_producer(command *self)
{
    const production *call = command_arguments(self);
    return source_produce(call->from, self, 0, call->from->size, call->to);
}

static mqy_result submit_producer(root_buffer *root, place where, command *self)
{
    pool_block *block = root->replicas[where].block;
    *(production *)command_arguments(self) = (production){root->produce, host_block_address(block)};
    self->mode = RUN_ON_HOST;
    self->may_stall = true;
    self->run = run_producer;
    self->kept = object_retain(&root->produce->store.object);
    TRY(range_map_reserve(&root->validity, 1));
    TRY(hazards_reserve(root, self->queue, 0, where, 1));
    TRY(command_list_reserve(&block->users));
    TRY(queue_submit(self));
    command_list_keep_latest(&block->users, self);
    buffer_use all = {root, footprint_linear(0, root->whole.size), where, .writes = true};
    hazards_record(&all, 0, root->whole.size, self);
    validity_note_write(&all);
    return MQY_OK;
}

mqy_result contents_produce_for(mqy_queue *queue, const buffer_use *use)
{
    root_buffer *root = use->root;
    if (!root->produce || use_overwrites_all(use) || !(use->reads || use->writes))
        return MQY_OK;
    mqy_queue *job;
    command *self;
    place where;
    TRY(queue_create_job(queue_background(queue), queue, &job));
    mqy_result result = command_create(job, ROLE_SUPPORT, &self);
    mqy_queue_release(job); /* the command keeps all that its submission needs */
    TRY(result);
    result = allocate_on_host(root, &where);
    if (result == MQY_OK)
        result = submit_producer(root, where, self);
    if (result != MQY_OK)
        root_drop_block(root, where);
    command_release(self);
    return result;
}
