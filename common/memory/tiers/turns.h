/* Threads that share a full device each keep their operands from being evicted, and so may all find it full.
 * One that does lets go of its locks, and tries once more while the others stand back:
 *
 *     do { lock; result = ...; unlock; } while (turn_try_again(&mine, device, result));
 */
#ifndef MEMQUAY_MEMORY_TIERS_TURNS_H
#define MEMQUAY_MEMORY_TIERS_TURNS_H

#include "memory/tiers/tier.h"

/* Start it zeroed. */
typedef struct turn {
    bool is_second_try;
    bool is_taken; /* false if the wait for it was given up */
} turn;

void turn_take(turn *self, tier *device);
void turn_end(const turn *self, tier *device);

static inline bool turn_try_again(turn *self, tier *device, mqy_result result)
{
    if (self->is_second_try) {
        turn_end(self, device);
        *self = (turn){0};
    } else if (result == MQY_ERROR_OUT_OF_MEMORY) {
        turn_take(self, device);
    }
    return self->is_second_try;
}

bool turn_is_second_try(void);

/* Ends a first try during another thread's turn. */
static inline mqy_result turn_stand_back(const tier *device)
{
    if (!device->turn_is_taken || turn_is_second_try())
        return MQY_OK;
    return FAIL(MQY_ERROR_OUT_OF_MEMORY, "the device is full, and another thread is making room there");
}

#endif
