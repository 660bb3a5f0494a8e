#include "memory/tiers/turns.h"

/* The other thread may be in the caller's allocator, and need a lock that this one holds. */
#define TURN_PATIENCE_NS UINT64_C(2000000000)

static _Thread_local bool is_second_try;

static bool await_turn(tier *device)
{
    uint64_t turns = device->turns;
    for (backoff wait = {0}; atomic_exchange(&device->turn_is_taken, true);) {
        if (turns != device->turns) {
            turns = device->turns;
            wait = (backoff){0};
        }
        if (turns + 1 == device->overdue_below || backoff_pause(&wait) > TURN_PATIENCE_NS) {
            device->overdue_below = turns + 1; /* so that it costs one wait, however many calls meet it */
            return false;
        }
    }
    return true;
}

void turn_take(turn *self, tier *device)
{
    *self = (turn){true, await_turn(device)};
    is_second_try = true;
    for (backoff wait = {0};
         self->is_taken && device->reserved > 0 && backoff_pause(&wait) < TURN_PATIENCE_NS;)
        continue;
}

void turn_end(const turn *self, tier *device)
{
    is_second_try = false;
    if (self->is_taken) {
        device->turns++;
        device->turn_is_taken = false;
    }
}

bool turn_is_second_try(void)
{
    return is_second_try;
}
