#include "counted_memory.h"

#include <stdbool.h>

volatile counted_memory heap;

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *counted_malloc(size_t size) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

static bool may_allocate(size_t size)
{
    heap.bytes += size;
    return ++heap.allocations != heap.failing;
}

void *counted_malloc(size_t size)
{
    return may_allocate(size) ? real_malloc(size) : NULL;
}

void *counted_calloc(size_t count, size_t size)
{
    return may_allocate(count * size) ? real_calloc(count, size) : NULL;
}
