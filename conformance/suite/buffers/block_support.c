#include "block_support.h"

static block_list new_list(size_t count)
{
    return (block_list){(mqy_block *)zero_bytes(count * sizeof(mqy_block)), .count = count};
}

static void swap(uint64_t *a, uint64_t *b)
{
    uint64_t first = *a;
    *a = *b;
    *b = first;
}

block_list aligned_blocks(size_t count, uint64_t size, uint64_t seed)
{
    mqy_block *cells = new_list(2 * count).blocks;
    for (size_t i = 0; i < 2 * count; i++) {
        cells[i] = (mqy_block){i * size, i * size, size};
        swap(&cells[i].to, &cells[next_random(&seed) % (i + 1)].to);
        swap(&cells[i].from, &cells[next_random(&seed) % (i + 1)].from);
    }
    return (block_list){cells, count, 2 * count * size, count * size};
}

block_list ragged_blocks(size_t count, uint64_t largest, uint64_t seed)
{
    block_list list = new_list(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t size = next_random(&seed) % (1 + (largest >> next_random(&seed) % 8));
        uint64_t gap = next_random(&seed) % 3 * (next_random(&seed) % 20);
        size_t position = next_random(&seed) % (i + 1);
        list.blocks[i] = list.blocks[position];
        list.blocks[position] = (mqy_block){list.span + gap, 0, size};
        list.span += gap + size;
        list.size += size;
    }
    list.span++;
    for (size_t i = 0; i < count; i++)
        list.blocks[i].from = next_random(&seed) % (list.span - list.blocks[i].size);
    return list;
}

block_list reversed_blocks(block_list list)
{
    list.blocks = (mqy_block *)copy_of(list.blocks, list.count * sizeof *list.blocks);
    for (size_t i = 0; i < list.count; i++)
        swap(&list.blocks[i].to, &list.blocks[i].from);
    return list;
}

void reference_copy_blocks(uint8_t *to, const uint8_t *from, block_list list)
{
    for (size_t i = 0; i < list.count; i++)
        memcpy(to + list.blocks[i].to, from + list.blocks[i].from, list.blocks[i].size);
}

void write_blocks(mqy_queue *queue, const specimen *to, const uint8_t *from, block_list list)
{
    OK(mqy_buffer_write_blocks(queue, to->buffer, from, list.blocks, list.count));
    reference_copy_blocks(to->bytes, from, list);
}

void copy_blocks(mqy_queue *queue, const specimen *to, const specimen *from, block_list list)
{
    OK(mqy_buffer_copy_blocks(queue, to->buffer, from->buffer, list.blocks, list.count));
    reference_copy_blocks(to->bytes, from->bytes, list);
}

void assert_blocks_are_read(mqy_queue *queue, const specimen *from, uint8_t *to, block_list list)
{
    uint8_t *wanted = copy_of(memset(to, 0xa5, list.span), list.span);
    reference_copy_blocks(wanted, from->bytes, list);
    OK(mqy_buffer_read_blocks(queue, from->buffer, to, list.blocks, list.count));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(to, wanted, list.span);
}
