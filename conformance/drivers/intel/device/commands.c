/* Runs commands one after another. Each is complete, and visible to all, before the next starts. */
#include "intel/device/commands.h"

#include "intel/device/settings.h"

#include <stdlib.h>
#include <unistd.h>

/* What a flush or a kernel writes when it is done. */
enum {
    POST_SYNC_NOTHING = 0,
    POST_SYNC_VALUE = 1,
    POST_SYNC_TIMESTAMP = 3
};

enum {
    /* A walker ends with five words of post-sync, and eight of kernel arguments. */
    WALKER_TAIL = 13,
    /* From Xe2 on, a walker is a word longer than this, and its timestamps have 64 bits. */
    WALKER_BEFORE_XE2 = 39,
    WALKER_TIMESTAMPS = 4,

    /* Offsets among an engine's registers. */
    GLOBAL_TIMESTAMP = 0x358,
    GLOBAL_TIMESTAMP_HIGH = 0x35c,
    CONTEXT_TIMESTAMP = 0x3a8,
    CONTEXT_TIMESTAMP_HIGH = 0x3ac,

    SHORTEST_POLL_US = 20,
    LONGEST_POLL_US = 1000
};

static void store(const batch *within, uint64_t address, uint64_t value, size_t size)
{
    void *bytes = batch_reach(within, extent_of_range(address, size), "a store").bytes;
    if (size == sizeof(uint64_t))
        atomic_store((_Atomic uint64_t *)bytes, value);
    else
        atomic_store((_Atomic uint32_t *)bytes, (uint32_t)value);
}

/* To the driver, an event whose timestamp has 1 in its low word is not signalled. */
static uint64_t timestamp(void)
{
    uint64_t ticks = ticks_now();
    return ticks + ((uint32_t)ticks == 1);
}

static void post_sync(const batch *within, uint32_t operation, uint64_t address, uint64_t value)
{
    if (operation == POST_SYNC_VALUE)
        store(within, address, value, sizeof value);
    else if (operation == POST_SYNC_TIMESTAMP)
        store(within, address, timestamp(), sizeof value);
    else if (operation != POST_SYNC_NOTHING)
        violation("unknown-command", "a command has post-sync operation %" PRIu32, operation);
}

static void store_data(const batch *within, const uint32_t *command)
{
    bool is_wide = bits(command[0], 21, 21);
    if (is_wide)
        store(within, word_address(command + 1), two_words(command + 3), sizeof(uint64_t));
    else
        store(within, word_address(command + 1), command[3], sizeof(uint32_t));
}

static void store_register(const batch *within, const uint32_t *command)
{
    uint32_t offset = bits(command[1], 0, 11);
    bool is_high = offset == GLOBAL_TIMESTAMP_HIGH || offset == CONTEXT_TIMESTAMP_HIGH;
    if (!is_high && offset != GLOBAL_TIMESTAMP && offset != CONTEXT_TIMESTAMP)
        violation("unknown-command", "a command reads register %#" PRIx32, command[1]);
    store(within, word_address(command + 2), timestamp() >> (is_high ? 32 : 0), sizeof(uint32_t));
}

static bool is_met(uint32_t comparison, uint32_t found, uint32_t given)
{
    const bool outcomes[] = {(found > given),  (found >= given), (found < given),
                             (found <= given), (found == given), (found != given)};
    if (comparison >= COUNT_OF(outcomes))
        violation("unknown-command", "a semaphore has comparison %" PRIu32, comparison);
    return outcomes[comparison];
}

/* The host signals with a plain store, so there is nothing to sleep on. */
static void await_semaphore(const batch *within, const uint32_t *command)
{
    if (bits(command[0], 16, 17))
        violation("unknown-command", "a semaphore uses a register: %#010" PRIx32, command[0]);
    extent word = extent_of_range(word_address(command + 2), sizeof(uint32_t));
    const _Atomic uint32_t *semaphore = (void *)batch_reach(within, word, "a semaphore").bytes;
    useconds_t pause = SHORTEST_POLL_US;
    while (!within->is_cancelled && !is_met(bits(command[0], 12, 14), *semaphore, command[1])) {
        usleep(pause);
        pause = (useconds_t)min_u64(pause + pause / 4, LONGEST_POLL_US);
    }
}

static void take_effect(const batch *within)
{
    if (!within->effect)
        violation("unknown-kernel", "a kernel runs, but no call that is modelled has submitted it");
    if (!atomic_exchange(&within->effect->has_run, true))
        within->effect->run(within->effect, within);
}

static void run_walker(const batch *within, const uint32_t *command)
{
    take_effect(within);
    size_t length = length_of(command[0]);
    const uint32_t *tail = command + length - WALKER_TAIL;
    uint32_t operation = bits(tail[0], 0, 1);
    if (operation != POST_SYNC_TIMESTAMP) {
        post_sync(within, operation, word_address(tail + 1), two_words(tail + 3));
        return;
    }
    /* The driver takes the third for the end of the kernel, and may then reuse all four. */
    static const size_t order[WALKER_TIMESTAMPS] = {0, 1, 3, 2};
    size_t size = length > WALKER_BEFORE_XE2 ? sizeof(uint64_t) : sizeof(uint32_t);
    for (size_t i = 0; i < WALKER_TIMESTAMPS; i++)
        store(within, word_address(tail + 1) + order[i] * size, timestamp(), size);
}

/* These set up caches, kernels and scheduling, none of which the device has. */
static bool changes_nothing(uint32_t opcode)
{
    static const uint32_t opcodes[] = {MI_NOOP,
                                       MI_USER_INTERRUPT,
                                       MI_ARB_CHECK,
                                       MI_MEM_FENCE,
                                       MI_LOAD_REGISTER_IMM,
                                       STATE_PREFETCH,
                                       STATE_BASE_ADDRESS,
                                       STATE_SIP,
                                       STATE_COMPUTE_MODE,
                                       STATE_SYSTEM_MEM_FENCE_ADDRESS,
                                       STATE_CONTEXT_DATA_BASE_ADDRESS,
                                       PIPELINE_SELECT,
                                       CFE_STATE,
                                       BINDING_TABLE_POOL_ALLOC,
                                       RESOURCE_BARRIER};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        if (opcodes[i] == opcode)
            return true;
    return false;
}

static void run_command(const batch *within, const uint32_t *command)
{
    uint32_t opcode = opcode_of(command[0]);
    bool is_blit = client_of(command[0]) == CLIENT_BLITTER;
    if (is_blit && within->effect && within->effect->replaces_blits)
        take_effect(within);
    else if (is_blit)
        run_blit(within, command);
    else if (opcode == COMPUTE_WALKER)
        run_walker(within, command);
    else if (opcode == MI_SEMAPHORE_WAIT)
        await_semaphore(within, command);
    else if (opcode == MI_STORE_DATA_IMM)
        store_data(within, command);
    else if (opcode == MI_STORE_REGISTER_MEM)
        store_register(within, command);
    else if (opcode == MI_FLUSH_DW)
        post_sync(within, bits(command[0], 14, 15), word_address(command + 1), two_words(command + 3));
    else if (opcode == PIPE_CONTROL)
        post_sync(within, bits(command[1], 14, 15), word_address(command + 2), two_words(command + 4));
    else if (!changes_nothing(opcode))
        violation("unknown-command", "a command starts with %#010" PRIx32, command[0]);
}

void run_batch(const batch *self)
{
    if (self->is_cancelled)
        return;
    size_t count;
    uint32_t *words = fetch_commands(self, &count);
    for (size_t at = 0; at < count && !self->is_cancelled; at += length_of(words[at]))
        run_command(self, words + at);
    free(words);
}
