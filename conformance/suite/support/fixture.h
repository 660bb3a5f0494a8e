/* What every test of the suite starts from. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FIXTURE_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FIXTURE_H

#include "base/support.h"
#include "fault_handler.h"
#include "system_hooks.h"
#include "verdicts.h"

#include <memquay/checkpoint.h>

#define OK(call) expect_result((call), MQY_OK, "", #call, __FILE__, __LINE__)
/* The call gives that result, with a message that contains the words. */
#define FAILS(call, result, words) expect_result((call), (result), (words), #call, __FILE__, __LINE__)

#define OVERWRITE (MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD)

/* A test gets a new context, and whatever the functions below make for it is released after it. */
#define TEST(name)                                         \
    static void name##_body(void);                         \
    static void name(void **state __attribute__((unused))) \
    {                                                      \
        restore_fault_handler();                           \
        name##_body();                                     \
    }                                                      \
    static void name##_body(void)
#define CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

typedef struct fixture {
    mqy_device *device;  /* the one under test */
    mqy_device *partner; /* another, in the same context; NULL unless the topic needs it */
    const char *selector, *partners_selector;
    mqy_context *context;
    mqy_queue *queue, *second_queue; /* both on the device */
    mqy_queue *partner_queue;
} fixture;

/* Their bits in mqy_range_info.devices. */
enum {
    ON_DEVICE = 1,
    ON_PARTNER = 2
};

extern fixture the;

/* The devices that the one under test is paired with. Returns how many it has stored. */
size_t list_partners(mqy_device **partners, size_t capacity);

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
void expect_result(mqy_result got, mqy_result wanted, const char *words, const char *call, const char *file,
                   int line);

/* Releases the.context with all that was made in it, and opens another. The devices need not be given. */
void reopen_context(mqy_context_desc desc);

/* Replaces the.queue with one that asks for that kind of engine for every copy and fill. */
void use_engines(mqy_engine_kind kind);

/* The caller releases these three. */
mqy_context *open_context(void);
mqy_context *open_context_with(mqy_context_desc desc);
mqy_buffer *create_buffer(mqy_context *context, uint64_t size, const void *initial_data);

/* These take over the caller's reference. */
mqy_buffer *keep_buffer(mqy_buffer *buffer);
mqy_image *keep_image(mqy_image *image);
mqy_file *keep_file(mqy_file *file);

mqy_buffer *new_buffer(uint64_t size);
mqy_buffer *new_buffer_with(const void *data, uint64_t size); /* written on the.queue, and finished */
mqy_buffer *new_buffer_on(mqy_queue *queue, const void *data, uint64_t size); /* likewise, on that queue */
mqy_buffer *new_flagged_buffer(uint32_t flags, uint64_t size, const void *initial_data);
mqy_buffer *new_sub_buffer(mqy_buffer *parent, uint64_t offset, uint64_t size);
mqy_image *new_image(const mqy_image_desc *desc);
mqy_event *record(mqy_queue *queue);
uint8_t *pinned_bytes(uint64_t size); /* not cleared */
uint8_t *copy_of(const void *data, uint64_t size);
uint8_t *zero_bytes(uint64_t size);
uint8_t *random_bytes(uint64_t size);
uint64_t next_random(uint64_t *seed);

/* In the test's own folder. */
const char *path_of(const char *name);
/* Writes into the file at the offset, creating it if need be. Returns its path. */
const char *put_file(const char *name, uint64_t offset, const void *data, uint64_t size);
mqy_file *open_file(const char *path); /* for reading */
mqy_file *open_file_with(const char *path, mqy_file_flags flags);
mqy_file *new_file(const void *data, uint64_t size);

mqy_segment plain_segment(mqy_buffer *buffer, uint64_t buffer_offset, uint64_t file_offset, uint64_t size);
/* Queues a read of one plain segment. */
void read_file(mqy_queue *queue, mqy_file *file, mqy_buffer *buffer, uint64_t buffer_offset,
               uint64_t file_offset, uint64_t size);
/* Queues a write of the range that is accepted, and then fails with MQY_ERROR_END_OF_FILE. */
void fail_late(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size);

/* Holds the queue's later commands until open_gate, or the test's end. It takes up one worker. */
void stall(mqy_queue *queue);
/* Likewise, until the event is signalled, and without a worker. */
mqy_event *hold(mqy_queue *queue);

/* Maps, and waits until the address may be used. */
uint8_t *map_now(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_access access);
mqy_view_desc view_of(mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_access access);
/* These stand in for a kernel on any adapter: they reach a view of the.queue by its native handle. */
void store_in_view(const mqy_view *view, const void *data, uint64_t size);
void assert_view_holds(const mqy_view *view, const void *wanted, uint64_t size);

mqy_device_info device_info(const mqy_device *device);
bool device_is_integrated(void);
/* Whether its streams and memory are the host adapter's, which tests can reach without a driver. */
bool is_host_device(const mqy_device *device);

void assert_same_bytes(const void *got, const void *wanted, uint64_t size);
void assert_contents(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                     const void *wanted);
/* A read of the range is accepted, and then fails with that result. */
void assert_lost(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_result result);
/* From the offset on, exactly size bytes are valid in those places. */
void assert_stretch(mqy_buffer *buffer, uint64_t offset, uint64_t size, uint32_t devices, uint32_t flags);
mqy_range_info locate(mqy_buffer *buffer, uint64_t offset); /* up to the buffer's end */
/* Gives work that wrongly could run the time to do so. */
void assert_stays_pending(mqy_event *event);
/* As mqy_event_wait, but work that is wrongly held fails the test, and does not hang it. */
void assert_completes(mqy_event *event);
mqy_stats stats_now(void);
uint64_t heap_in_use(void); /* in bytes */

#endif
