#include "objects/pointers/pointers.h"

#include "migration/transfers.h"
#include "objects/root.h"
#include "planner/admission.h"

static void allocation_destroy(object *self)
{
    pool_free(((allocation *)self)->block);
    free(self);
}

static mqy_result allocate_shared(memory_space *space, unsigned device, uint64_t size, pool_block **block)
{
    void *memory = NULL;
    TRY(PORT_CALL(allocate_shared, space->ports[device], size, &memory));
    mqy_result result = pool_adopt(space->tiers[PLACE_FIRST_DEVICE + device].pool, (mqy_location){memory, 0},
                                   size, RELEASE_NATIVE_FREE, block);
    if (result != MQY_OK)
        (void)PORT_CALL(deallocate, space->ports[device], memory, size);
    return result;
}

mqy_result pointer_find_tier(const char *what, memory_space *space, unsigned device, mqy_pointer_kind kind,
                             tier **found)
{
    if (kind != MQY_POINTER_DEVICE && kind != MQY_POINTER_PINNED && kind != MQY_POINTER_PAGEABLE)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the kind is %d, which has no pool; give DEVICE, PINNED or PAGEABLE", what,
                    (int)kind);
    *found = &space->tiers[kind == MQY_POINTER_DEVICE   ? PLACE_FIRST_DEVICE + device
                           : kind == MQY_POINTER_PINNED ? PLACE_PINNED
                                                        : PLACE_HOST];
    return MQY_OK;
}

/* Where an allocation is asked for. */
typedef struct pointer_site {
    const char *what;
    memory_space *space;
    unsigned device;
    mqy_queue *queue; /* in whose order; or NULL */
} pointer_site;

/* A full pool may have handed out a block that another queue is still using. */
static mqy_result wait_for_last_use(mqy_queue *queue, pool_block *block)
{
    if (!block->last_use || block->last_use->queue == queue)
        return MQY_OK;
    command *marker;
    TRY(queue_submit_marker(queue, ROLE_SUPPORT, block->last_use, &marker));
    command_release(block->last_use);
    block->last_use = marker;
    return MQY_OK;
}

static mqy_result allocate_and_list(const pointer_site *site, tier *from, allocation *self)
{
    memory_space *space = site->space;
    mqy_pointer_info *info = &self->info;
    bool on_host = info->kind == MQY_POINTER_PINNED || info->kind == MQY_POINTER_PAGEABLE;
    pool_request request = {info->size, &self->block, site->queue,
                            .reuse = site->queue ? REUSE_ANY : REUSE_AT_ONCE};
    TRY(from ? admit_block(space, from, request)
             : allocate_shared(space, site->device, info->size, &self->block));
    info->device = on_host ? NULL : space->devices[site->device];
    self->start =
        on_host ? end_of_host_block(self->block) : end_on_device(space, site->device, self->block->location);
    self->start.is_shared = info->kind == MQY_POINTER_SHARED;
    TRY(end_address(&self->start, &info->start));
    if (!info->start)
        return FAIL(MQY_ERROR_UNSUPPORTED, "%s: the device's memory has handles, not addresses", site->what);
    TRY(wait_for_last_use(site->queue, self->block));
    return allocations_add(site->what, space, self);
}

static mqy_result allocate(const pointer_site *site, mqy_pointer_kind kind, uint64_t size, void **pointer)
{
    tier *from = NULL;
    if (kind != MQY_POINTER_SHARED || site->queue)
        TRY(pointer_find_tier(site->what, site->space, site->device, kind, &from));
    TRY(check_largest_size(site->what, size));
    if (size == 0)
        return MQY_OK;
    allocation *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("an allocation");
    object_init(&self->object, allocation_destroy);
    self->lock.rank = RANK_ALLOCATION;
    self->info = (mqy_pointer_info){.struct_size = sizeof self->info, .size = size, .kind = kind};
    mqy_result result = allocate_and_list(site, from, self);
    if (result == MQY_OK)
        *pointer = self->info.start;
    else
        allocation_destroy(&self->object);
    return result;
}

mqy_result pointer_allocate(memory_space *space, unsigned device, mqy_pointer_kind kind, uint64_t size,
                            void **pointer)
{
    return allocate(&(pointer_site){"mqy_pointer_allocate", space, device, NULL}, kind, size, pointer);
}

mqy_result mqy_queue_allocate(mqy_queue *queue, mqy_pointer_kind kind, uint64_t size, void **pointer)
{
    REQUIRE(pointer);
    *pointer = NULL;
    REQUIRE_QUEUE(queue);
    return allocate(&(pointer_site){__func__, space_of(queue), queue->device, queue}, kind, size, pointer);
}

/* Frees it behind the command, which may be NULL. */
static mqy_result free_behind(const char *what, memory_space *space, void *pointer, command *last)
{
    allocation *self = allocations_remove(space, (uintptr_t)pointer);
    if (!self)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: %p is not the start of a live allocation of this context. Was it freed already?",
                    what, pointer);
    if (last)
        allocation_add_user(self, last);
    object_release(&self->object);
    return MQY_OK;
}

mqy_result pointer_free(memory_space *space, void *pointer)
{
    return free_behind("mqy_pointer_free", space, pointer, NULL);
}

mqy_result mqy_queue_free(mqy_queue *queue, void *pointer)
{
    REQUIRE_QUEUE(queue);
    if (!pointer)
        return MQY_OK;
    command *last;
    TRY(queue_mark(queue, &last));
    mqy_result result = free_behind(__func__, space_of(queue), pointer, last);
    command_release(last);
    return result;
}

/* Memory that is not ours: asks the drivers. A lost device cannot answer, and must not stop the others. */
static mqy_result identify(const char *what, memory_space *space, uintptr_t address, uint64_t span,
                           mqy_pointer_info *info, move_end *start)
{
    bool is_strangers = false;
    *info = (mqy_pointer_info){.struct_size = sizeof *info};
    *start = host_end(NULL);
    for (unsigned device = 0; device < space->device_count; device++) {
        mqy_port *port = space->ports[device];
        mqy_pointer_traits traits = {.struct_size = sizeof traits, .span = span};
        mqy_result result = PORT_CALL(identify, port, (const void *)address, &traits);
        if (result == MQY_ERROR_OUT_OF_MEMORY)
            return FAIL(result, "%s: cannot tell what memory 0x%" PRIxPTR " is: %s", what, address,
                        mqy_last_error());
        if (result != MQY_OK || traits.kind == MQY_POINTER_PAGEABLE)
            continue;
        *info = (mqy_pointer_info){sizeof *info, NULL, traits.start, traits.size, traits.kind, 0};
        if (traits.kind == MQY_POINTER_PINNED) {
            start->at.memory = traits.start;
            start->devices |= device_bit(device);
        } else if (traits.device_index == port->device_index) {
            info->device = space->devices[device];
            *start = end_on_device(space, device, (mqy_location){traits.memory, 0});
            start->is_shared = traits.kind == MQY_POINTER_SHARED;
            return MQY_OK;
        } else {
            is_strangers = true;
        }
    }
    if (is_strangers)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: 0x%" PRIxPTR
                    " is memory of a device that is not in the context, or of another native context",
                    what, address);
    return MQY_OK;
}

static mqy_result look_up(const char *what, memory_space *space, uintptr_t address, uint64_t span,
                          mqy_pointer_info *info, move_end *start, allocation **ours)
{
    TRY(allocation_find(space, address, ours));
    if (!*ours || !(*ours)->block)
        return identify(what, space, address, span, info, start);
    *info = (*ours)->info;
    *start = (*ours)->start;
    return MQY_OK;
}

mqy_result pointer_describe(memory_space *space, const void *pointer, mqy_pointer_info *info)
{
    move_end start;
    allocation *ours;
    mqy_result result = look_up("mqy_pointer_describe", space, (uintptr_t)pointer, 0, info, &start, &ours);
    object_release((object *)ours);
    return result;
}

mqy_result pointer_find_end(const char *what, memory_space *space, uintptr_t address, uint64_t span,
                            move_end *end, allocation **ours)
{
    if (span > UINTPTR_MAX - address)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: %" PRIu64 " bytes from 0x%" PRIxPTR " overflow", what, span,
                    address);
    mqy_pointer_info info;
    TRY(look_up(what, space, address, span, &info, end, ours));
    bool is_ours = *ours && (*ours)->block;
    uint64_t offset = address - (uintptr_t)info.start;
    if (info.start && span <= info.size - offset)
        end->at.offset += offset;
    else if (!is_ours && !end->port) /* pageable, at least in part */
        *end = host_end((const void *)address);
    else
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: %" PRIu64 " bytes at offset %" PRIu64
                    " do not fit in the allocation at %p, of %" PRIu64 " bytes",
                    what, span, offset, info.start, info.size);
    return MQY_OK;
}
