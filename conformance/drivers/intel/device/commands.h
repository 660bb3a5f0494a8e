/* The GPU's commands, which are made of 32-bit words. Nothing here needs the lock. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_COMMANDS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_COMMANDS_H

#include "intel/device/batch.h"

/* The top three bits of a command's first word, its header. */
enum {
    CLIENT_STREAMER = 0,
    CLIENT_BLITTER = 2,
    CLIENT_PIPELINE = 3,
    CLIENT_BARRIER = 5
};

/* A command's opcode is its header without flags or length. */
#define STREAMER(number) ((number) << 23)
#define BLITTER(number) (CLIENT_BLITTER << 29 | (number) << 22)
#define PIPELINE(unit, group, number) (CLIENT_PIPELINE << 29 | (unit) << 27 | (group) << 24 | (number) << 16)

/* This one does not fit an enum. */
#define RESOURCE_BARRIER ((uint32_t)CLIENT_BARRIER << 29 | 3U << 26)

/* The names are those of Intel's manuals. */
enum {
    MI_NOOP = STREAMER(0x00),
    MI_USER_INTERRUPT = STREAMER(0x02),
    MI_ARB_CHECK = STREAMER(0x05),
    MI_MEM_FENCE = STREAMER(0x09),
    MI_BATCH_BUFFER_END = STREAMER(0x0a),
    MI_FIRST_WITH_LENGTH = STREAMER(0x10),
    MI_SEMAPHORE_WAIT = STREAMER(0x1c),
    MI_STORE_DATA_IMM = STREAMER(0x20),
    MI_LOAD_REGISTER_IMM = STREAMER(0x22),
    MI_STORE_REGISTER_MEM = STREAMER(0x24),
    MI_FLUSH_DW = STREAMER(0x26),
    MI_BATCH_BUFFER_START = STREAMER(0x31),

    XY_BLOCK_COPY_BLT = BLITTER(0x41),
    XY_FAST_COLOR_BLT = BLITTER(0x44),
    MEM_COPY = BLITTER(0x5a),
    MEM_SET = BLITTER(0x5b),

    STATE_PREFETCH = PIPELINE(0, 0, 0x03),
    STATE_BASE_ADDRESS = PIPELINE(0, 1, 0x01),
    STATE_SIP = PIPELINE(0, 1, 0x02),
    STATE_COMPUTE_MODE = PIPELINE(0, 1, 0x05),
    STATE_SYSTEM_MEM_FENCE_ADDRESS = PIPELINE(0, 1, 0x09),
    STATE_CONTEXT_DATA_BASE_ADDRESS = PIPELINE(0, 1, 0x0b),
    PIPELINE_SELECT = PIPELINE(1, 1, 0x04),
    CFE_STATE = PIPELINE(2, 2, 0x00),
    COMPUTE_WALKER = PIPELINE(2, 2, 0x08),
    BINDING_TABLE_POOL_ALLOC = PIPELINE(3, 1, 0x19),
    PIPE_CONTROL = PIPELINE(3, 2, 0x00)
};

/* Both ends are included. */
static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned highest)
{
    return word << (31 - highest) >> (31 - highest + lowest);
}

static inline uint64_t two_words(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

/* The lowest two bits of an address of words are flags. */
static inline uint64_t word_address(const uint32_t *words)
{
    return two_words(words) & GPU_ADDRESS_MASK & ~UINT64_C(3);
}

static inline uint32_t client_of(uint32_t header)
{
    return bits(header, 29, 31);
}

uint32_t opcode_of(uint32_t header);
size_t length_of(uint32_t header); /* in words */

/* A copy of the batch's commands, with its jumps followed and left out. The caller frees it. */
uint32_t *fetch_commands(const batch *from, size_t *word_count);

void run_blit(const batch *within, const uint32_t *command);

/* Returns when the batch has ended, or is cancelled. */
void run_batch(const batch *self);

#endif
