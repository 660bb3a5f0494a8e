/* An allocator that makes host devices small, so that they are really full. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_BUDGET_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_BUDGET_H

#include "testbed.h"

#include <stdatomic.h>

#define BUDGET (2 * MIB) /* of each device: the least that a pool asks an allocator for */

typedef struct budget {
    mqy_allocator allocator;
    const testbed *bed;
    atomic_ulong used[DEVICES];
    atomic_uint refusals;
} budget;

/* Whether all of its devices can take their memory from the heap. */
bool budget_suits(const testbed *bed);
void budget_init(budget *self, const testbed *bed);
bool budget_is_unused(const budget *self);

#endif
