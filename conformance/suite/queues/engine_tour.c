/* A program for command/test_engines.py: one command of each kind, each with a size of its own, by which a
 * driver's record tells them apart. MEMQUAY_TOUR_QUEUE holds the queues' five engine fields, in order. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <stdio.h>
#include <stdlib.h>

#define ROOM (8 * MIB)

static mqy_queue *create_queue(void)
{
    char *text = getenv("MEMQUAY_TOUR_QUEUE");
    uint64_t fields[5] = {0};
    for (size_t i = 0; text && i < COUNT_OF(fields); i++)
        fields[i] = strtoull(text, &text, 0);
    mqy_queue_desc desc = {sizeof desc,
                           NULL,
                           0,
                           (mqy_engine_kind)fields[0],
                           (mqy_engine_kind)fields[1],
                           (mqy_engine_kind)fields[2],
                           (uint32_t)fields[3],
                           fields[4]};
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    return queue;
}

static void tour(mqy_queue *queue, mqy_buffer *buffer)
{
    uint8_t *pinned = memset(pinned_bytes(MIB), 1, MIB);
    mqy_file *file = new_file(random_bytes(5 * MIB), 5 * MIB);
    for (uint64_t size = 100001; size <= 100004; size++)
        OK(mqy_buffer_write(queue, buffer, 0, size, pinned));
    OK(mqy_buffer_read(queue, buffer, 0, 100005, pinned));
    OK(mqy_buffer_write(queue, buffer, 0, 106, random_bytes(106)));
    OK(mqy_buffer_copy(queue, buffer, MIB, buffer, 0, 100007));
    OK(mqy_buffer_fill(queue, buffer, 0, 100009, "x", 1));
    OK(mqy_buffer_fill(queue, buffer, 0, 100012, "four", 4));
    OK(mqy_buffer_fill(queue, buffer, 1, 100016, "four", 4));
    OK(mqy_buffer_fill(queue, buffer, 0, 100032, random_bytes(32), 32));
    OK(mqy_buffer_write_rect(queue, buffer, pinned,
                             &(mqy_rect){sizeof(mqy_rect), 8, 12505, 1, .to.row_pitch = 16}));
    OK(mqy_buffer_write_rect(queue, buffer, pinned,
                             &(mqy_rect){sizeof(mqy_rect), 1001, 100, 1, .to.row_pitch = 1024}));
    read_file(queue, file, buffer, 0, 0, 100200);
    read_file(queue, file, buffer, 0, 1, 4 * MIB + 1);
    mqy_segment converted = plain_segment(buffer, 0, 0, 100300);
    converted.file_type = MQY_DTYPE_F16;
    converted.buffer_type = MQY_DTYPE_BF16;
    OK(mqy_file_read(queue, file, &converted, 1));
    OK(mqy_queue_finish(queue));
}

int tour_engines(void)
{
    list_partners(&the.partner, 1);
    fixture_set_up(NULL);
    mqy_queue *queues[] = {create_queue(), create_queue()};
    mqy_buffer *buffer = new_buffer(ROOM);
    OK(mqy_buffer_fill(queues[0], buffer, 0, ROOM, "", 1));
    tour(queues[0], buffer);
    OK(mqy_buffer_fill(queues[1], buffer, 0, 100401, "abc", 3));
    OK(mqy_queue_finish(queues[1]));
    mqy_stats stats = stats_now();
    printf("{\"copy\": %" PRIu64 ", \"compute\": %" PRIu64 "}\n", stats.copy_engine_commands,
           stats.compute_engine_commands);

    mqy_buffer *migrating = new_buffer_on(the.partner_queue, random_bytes(100500), 100500);
    OK(mqy_buffer_prefetch(queues[0], migrating, 0, 100500));
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        OK(mqy_queue_finish(queues[i]));
        mqy_queue_release(queues[i]);
    }
    return fixture_tear_down(NULL);
}
