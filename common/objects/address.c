#include "objects/address.h"

#include "migration/transfers.h"
#include "residency/pages.h"

/* An integrated device may have its host memory, which is for life too. */
static mqy_result locate(root_buffer *root, place device, move_end *start)
{
    uint64_t page_size;
    TRY(pages_prepare(root->residency, device, &page_size));
    extent_run first = residency_find(root->residency, device, 0, root->size);
    *start = page_size ? end_on_device(root->space, device - PLACE_FIRST_DEVICE,
                                       pages_location(root->residency, device))
                       : root_end(root, device, &first);
    return MQY_OK;
}

mqy_result buffer_fixed_address(const mqy_buffer *buffer, unsigned device, void **address)
{
    root_buffer *root = buffer->root;
    if (!pages_have_fixed_address(root->residency))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_buffer_address: %s has no fixed address; make it with MQY_BUFFER_FIXED_ADDRESS",
                    root->label);
    if (!(root->space->with_paging & device_bit(device))) /* only a received buffer gets this far */
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "mqy_buffer_address: %s has no fixed address on %s, which has no paging", root->label,
                    root->space->selectors[device]);
    if (root->size == 0)
        return MQY_OK;
    move_end start;
    latch_lock(&root->lock);
    mqy_result result = locate(root, PLACE_FIRST_DEVICE + device, &start);
    latch_unlock(&root->lock);
    TRY(result);
    start.at.offset += buffer->offset;
    return end_address(&start, address);
}
