/* Reads a batch's commands before any of them runs. The driver may reuse their memory as soon as the last
 * store shows, and a GPU has by then read what follows that store. */
#include "intel/device/commands.h"

enum {
    MOST_COMMANDS = 1 << 24
};

typedef struct word_list {
    uint32_t *words;
    size_t count, capacity;
} word_list;

uint32_t opcode_of(uint32_t header)
{
    switch (client_of(header)) {
    case CLIENT_STREAMER:
        return bits(header, 23, 31) << 23;
    case CLIENT_BLITTER:
        return bits(header, 22, 31) << 22;
    case CLIENT_PIPELINE:
        return bits(header, 16, 31) << 16;
    case CLIENT_BARRIER:
        return bits(header, 26, 31) << 26;
    default:
        violation("unknown-command", "a command starts with %#010" PRIx32, header);
    }
}

size_t length_of(uint32_t header)
{
    uint32_t opcode = opcode_of(header);
    if (opcode < MI_FIRST_WITH_LENGTH || opcode == PIPELINE_SELECT)
        return 1;
    return 2 + bits(header, 0, opcode == MI_FLUSH_DW ? 5 : 7);
}

/* An object stays bound after its batch, and release 22.43 relies on that for its command buffers. */
static const uint32_t *find_words(const batch *within, uint64_t address, size_t count)
{
    uint64_t size = count * sizeof(uint32_t);
    const void *listed = batch_find(within, address, size);
    if (listed)
        return listed;
    LOCK_ENGINE_UNTIL_RETURN();
    const object *bound = object_bound_at(address);
    if (!bound || address + size > bound->address + bound->size)
        violation("gpu-fault", "a batch goes on at %#" PRIx64 ", where no object is", address);
    return (const void *)(bound->bytes + (address - bound->address));
}

static void append(word_list *list, const uint32_t *words, size_t count)
{
    if (!list->words || list->count + count > list->capacity) {
        list->capacity = 2 * (list->count + count);
        list->words = engine_resize(list->words, list->capacity * sizeof *words);
    }
    memcpy(list->words + list->count, words, count * sizeof *words);
    list->count += count;
}

uint32_t *fetch_commands(const batch *from, size_t *word_count)
{
    word_list list = {0};
    uint64_t next = from->start;
    uint64_t caller = 0; /* where a second-level batch returns to */
    for (size_t seen = 0; next != 0; seen++) {
        if (seen == MOST_COMMANDS)
            violation("not-modelled", "a batch does not end");
        uint32_t header = *find_words(from, next, 1);
        size_t length = length_of(header);
        const uint32_t *command = find_words(from, next, length);
        next += length * sizeof *command;
        if (opcode_of(header) == MI_BATCH_BUFFER_END) {
            next = caller;
            caller = 0;
        } else if (opcode_of(header) == MI_BATCH_BUFFER_START) {
            bool is_conditional = bits(header, 15, 15);
            bool is_call = bits(header, 22, 22);
            if (is_conditional || (is_call && caller != 0) || word_address(command + 1) == 0)
                violation("unknown-command", "a jump is conditional, nested or null: %#010" PRIx32, header);
            caller = is_call ? next : caller;
            next = word_address(command + 1);
        } else {
            append(&list, command, length);
        }
    }
    *word_count = list.count;
    return list.words;
}
