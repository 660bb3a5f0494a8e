/* What the manual's programs do around their samples. */
#ifndef MEMQUAY_EXAMPLES_SETUP_H
#define MEMQUAY_EXAMPLES_SETUP_H

#include "../check.h"

#include <stdbool.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

static inline void expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
        exit(1);
    }
}

static inline mqy_device *best_device(void)
{
    mqy_device *device = NULL;
    size_t count;
    check(mqy_device_list(NULL, &device, 1, &count));
    return device;
}

static inline mqy_context *new_context(void)
{
    mqy_device *device = best_device();
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &device, .device_count = 1};
    mqy_context *context;
    check(mqy_context_create(&desc, &context));
    return context;
}

static inline mqy_queue *new_queue(mqy_context *context)
{
    mqy_queue *queue;
    check(mqy_queue_create(context, best_device(), NULL, &queue));
    return queue;
}

/* contents may be NULL. */
static inline mqy_buffer *new_buffer(mqy_context *context, uint64_t size, const void *contents)
{
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = size, .initial_data = contents};
    mqy_buffer *buffer;
    check(mqy_buffer_create(context, &desc, &buffer));
    return buffer;
}

/* Whether the buffer starts with those bytes. */
static inline bool holds(mqy_queue *queue, mqy_buffer *buffer, const void *expected, size_t size)
{
    char seen[64];
    EXPECT(size <= sizeof seen);
    check(mqy_buffer_read(queue, buffer, 0, size, seen));
    check(mqy_queue_finish(queue));
    return memcmp(seen, expected, size) == 0;
}

static inline const char *path_argument(int argc, char **argv, const char *meaning)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s %s\n", argv[0], meaning);
        exit(2);
    }
    return argv[1];
}

#endif
