#include "level_zero/faults.h"

#include "level_zero/pages.h"

#include <stdlib.h>

enum {
    LONGEST_BLIT_SIDE = 16384,
    SHORT_BLIT_ROWS = 512,
    LARGEST_BLIT_PITCH = (1 << 18) - 1,
    /* A command buffer, and about what goes into it. */
    BUFFER_BYTES = 1024 * 1024,
    COMMAND_BYTES = 220,
    BLIT_BYTES = 100,
    SPARE_BYTES = 4096 /* beyond the driver's estimate */
};

typedef struct querier {
    ze_context_handle_t context; /* of the event that the thread last asked about */
    struct querier *next;
} querier;

static querier *queriers;
static pthread_key_t querier_key;

static uint64_t offset_of(const operand *end)
{
    if (is_reservation(end->memory))
        return end->area.address - page_at(end->area.address)->address;
    return end->memory ? end->area.address - end->memory->address : 0;
}

static void forget_querier(void *self)
{
    LOCK_ENGINE_UNTIL_RETURN();
    querier **link = &queriers;
    while (*link != self)
        link = &(*link)->next;
    *link = (*link)->next;
    free(self);
}

void note_querier(const context *owner)
{
    static bool has_key;
    if (!has_key && pthread_key_create(&querier_key, forget_querier) != 0)
        engine_give_up("follow threads");
    has_key = true;
    querier *self = pthread_getspecific(querier_key);
    if (!self) {
        self = engine_new(sizeof *self);
        self->next = queriers;
        queriers = self;
        pthread_setspecific(querier_key, self);
    }
    self->context = owner->handle;
}

/* A query frees the mappings of all pageable copies that are done, though an append may still be using one.
 * The race cannot be staged, so any other living thread that queries counts. */
static void check_pageable(const context *owner)
{
    for (const querier *each = queriers; each; each = each->next) {
        if (each->context == owner->handle && each != pthread_getspecific(querier_key))
            violation("pageable-threads",
                      "a copy uses pageable memory, and another thread queries the context's events");
    }
}

void check_transfer_end(const command_list *list, const operand *end)
{
    if (end->kind == MEMORY_PAGEABLE)
        check_pageable(list->owner);
    if (!end->memory || !list->group->computes)
        return;
    if (end->kind == MEMORY_IMPORTED)
        check_32_bit_offset(end);
    else if (the_driver.release < RELEASE_24_22 && end->memory->size > 4 * GIB)
        violation("large-allocation",
                  "this release's compute kernels miss bytes of an allocation of %" PRIu64 " bytes",
                  end->memory->size);
}

void check_copy_source(const operand *from)
{
    if (from->kind == MEMORY_PAGEABLE && from->area.address % 4 != 0 &&
        memory_is_write_protected(from->area.address))
        violation("pageable-shift", "a copy from read-only pages at %#" PRIxPTR " would be shifted",
                  from->area.address);
}

void check_32_bit_offset(const operand *end)
{
    uint64_t reach = offset_of(end) + extent_span(&end->area);
    if (end->memory && reach > 4 * GIB)
        violation("offset-overflow", "a transfer ends %" PRIu64 " bytes into its %s memory, beyond 32 bits",
                  reach, memory_kind_name(end->kind));
}

void check_blit_pointer(const operand *end, const void *pointer)
{
    if (the_driver.release < RELEASE_23_17 && end->memory && end->kind != MEMORY_IMPORTED &&
        (uintptr_t)pointer != end->memory->address)
        violation("blit-pointer", "this release drops the offset of %p in its allocation", pointer);
}

/* The driver blits the widest pixels that fit, and then adds counts of them to addresses of bytes. */
static void check_blit_width(const operand *to, const operand *from)
{
    uint64_t bits =
        16 | to->area.width | to->area.row_pitch | from->area.row_pitch | offset_of(to) | offset_of(from);
    uint64_t pixel_size = bits & -bits;
    if (pixel_size > 1 && to->area.width / pixel_size > LONGEST_BLIT_SIDE)
        violation("blit-width", "a copy engine would lose bytes of rows of %" PRIu64, to->area.width);
}

static bool is_on_a_device(const operand *end)
{
    return end->kind == MEMORY_DEVICE || end->kind == MEMORY_PEER;
}

static uint64_t count_blits(const extent *area, uint64_t rows_in_each)
{
    return area->depth * (round_up(area->height, rows_in_each) / rows_in_each);
}

uint64_t check_blits(const operand *to, const operand *from, bool is_flat)
{
    check_blit_width(to, from);
    uint64_t pitch = max_u64(to->area.row_pitch, from->area.row_pitch);
    bool by_rows = the_driver.release < RELEASE_26_18 ? is_flat : pitch > LARGEST_BLIT_PITCH;
    if (!by_rows && pitch > LARGEST_BLIT_PITCH && to->area.height > 1)
        violation("blit-pitch", "this release cuts a pitch of %" PRIu64 " to 18 bits", pitch);
    bool are_short =
        the_driver.profile->has_short_host_blits && !(is_on_a_device(to) && is_on_a_device(from));
    uint64_t most_rows = are_short ? SHORT_BLIT_ROWS : LONGEST_BLIT_SIDE;
    uint64_t blits = count_blits(&to->area, by_rows ? 1 : most_rows);
    uint64_t room = count_blits(&to->area, LONGEST_BLIT_SIDE) * BLIT_BYTES + SPARE_BYTES;
    if (the_driver.release >= RELEASE_23_30 && blits * BLIT_BYTES > min_u64(room, BUFFER_BYTES))
        violation("blit-count", "a region makes %" PRIu64 " blits, which overflow the command buffer", blits);
    return blits;
}

void check_list_length(command_list *list, const command *added)
{
    list->length += COMMAND_BYTES + added->blits * BLIT_BYTES;
    if (the_driver.release < RELEASE_22_49 && !list->group->computes && list->length > BUFFER_BYTES)
        violation("list-replay", "past a MiB of commands, this release runs a copy list's old ones again");
}
