/* Lists of blocks. One kernel reads the list from host memory, and moves them all. */
#include "reach.h"

static mqy_adapter_table defaults;

/* The kernel's pointer is at the lowest byte of its side, since the start of a reservation may have no page.
 */
static bool find_side(mqy_port *port, const mqy_block_copy *copy, bool is_destination, mqy_location *side)
{
    mqy_location end = is_destination ? copy->to : copy->from;
    list_span span = span_of_blocks(copy, is_destination);
    mqy_location lowest = {end.memory, span.begin};
    *side = kernel_location(lowest);
    side->offset += end.offset - span.begin;
    return !(copy->flags & (is_destination ? MQY_BLOCKS_TO_HOST : MQY_BLOCKS_FROM_HOST)) ||
           our_kernels_reach(port, location_address(lowest), span.end - span.begin);
}

static mqy_result copy_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy)
{
    mqy_location list = {(void *)copy->blocks, 0};
    mqy_location to;
    mqy_location from;
    if (!blocks_suit_kernel(copy) ||
        !our_kernels_reach(port, list.memory, copy->count * sizeof *copy->blocks) ||
        !find_side(port, copy, true, &to) || !find_side(port, copy, false, &from) ||
        !level_zero_has_kernels(port->state))
        return defaults.copy_blocks(port, stream, copy);
    portable_launch launch = launch_of_list(to, from, kernel_location(list), copy, 0);
    return level_zero_launch(port, stream, copy->engine, &launch);
}

void level_zero_attach_blocks(mqy_adapter_table *table)
{
    if (!MQY_HAS_MEMBER(mqy_adapter_table, table, copy_blocks))
        return;
    defaults.copy_blocks = table->copy_blocks;
    table->copy_blocks = copy_blocks;
}
