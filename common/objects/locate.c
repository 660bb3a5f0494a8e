/* Telling the caller where a range is valid. */
#include "base/sized_struct.h"
#include "coherence/validity.h"
#include "objects/buffer.h"

static uint32_t flags_of(const root_buffer *root, byte_status status)
{
    const residency *memory = root->residency;
    uint64_t on_host =
        place_bit(PLACE_HOST) | (residency_home_address(memory) ? place_bit(residency_home(memory)) : 0);
    return (status.places & on_host ? MQY_RANGE_ON_HOST : 0) |
           (status.places & place_bit(PLACE_PINNED) ? MQY_RANGE_ON_HOST | MQY_RANGE_IN_PINNED : 0) |
           (status.places & place_bit(PLACE_DISK) ? MQY_RANGE_IN_CACHE : 0) |
           (status.places & place_bit(PLACE_SOURCE) ? MQY_RANGE_IN_SOURCE : 0) |
           (status.origin == PLACE_ZERO ? MQY_RANGE_UNWRITTEN : 0);
}

static mqy_result locate(const root_buffer *root, uint64_t begin, uint64_t end, mqy_range_info *info)
{
    for (place where = PLACE_DISK; where < space_place_count(root->space); where++)
        TRY(validity_undo_failed_fetches(root->coherence, where, begin, end));
    byte_status status = validity_status(root->coherence, begin, end);
    if (status.origin >= PLACE_FIRST_DEVICE)
        info->last_writer = root->space->devices[status.origin - PLACE_FIRST_DEVICE];
    if (status.is_lost) {
        info->flags = MQY_RANGE_LOST;
    } else {
        info->devices = (uint32_t)(status.places >> PLACE_FIRST_DEVICE);
        info->flags = flags_of(root, status);
    }
    info->size = status.end - begin;
    return MQY_OK;
}

mqy_result mqy_buffer_locate(mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_range_info *info)
{
    TRY(process_check());
    REQUIRE(info);
    TRY(buffer_check_bounds(__func__, buffer, offset, size));
    mqy_range_info ours = {.struct_size = sizeof ours};
    uint64_t begin = buffer->offset + offset;
    latch_lock(&buffer->root->lock);
    mqy_result result = size > 0 ? locate(buffer->root, begin, begin + size, &ours) : MQY_OK;
    latch_unlock(&buffer->root->lock);
    TRY(result);
    return STRUCT_WRITE(mqy_range_info, info, &ours);
}
