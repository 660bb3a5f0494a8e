/* What the tests of files share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_FILES_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_FILES_SUPPORT_H

#include "segment_reference.h"
#include "spy.h"
#include "suite/spilling/support.h"

#include <fcntl.h>

#define BLOCK (4 * KIB) /* what O_DIRECT needs on any disk */
#define READ_WRITE (MQY_FILE_READ | MQY_FILE_WRITE)

/* As CASE, with the spy started. */
#define SPIED_CASE(name) cmocka_unit_test_setup_teardown(name, spied_set_up, spied_tear_down)
int spied_set_up(void **state);
int spied_tear_down(void **state); /* it fails the test if a direct call was unaligned */

/* These are parts of the topics, and return how many tests failed. */
int run_file_evidence(void);
int run_file_descriptors(void);
int run_file_sync(void);
int run_file_merging(void);
int run_file_strided_writes(void);
int run_file_pointers(void);
int run_file_refusals(void);
int run_file_mixtures(void);
int run_file_cancellation(void);
int run_file_changes(void);
int run_file_remote(void);
int run_file_shortage(void);
int run_file_scratch(void);

/* A file, beside what it should hold. */
typedef struct sample_file {
    mqy_file *handle;
    const char *path;
    uint8_t *bytes;
    uint64_t size;
} sample_file;

/* Random bytes that hold no NaN of any type at any offset, so that conversions have one right result. */
uint8_t *finite_bytes(uint64_t size);
specimen new_finite_specimen(uint64_t size);
/* Of finite bytes, in the page cache, and open for reading and writing. Its name starts with "sample". */
sample_file new_sample_file(uint64_t size, mqy_file_flags route);
void assert_file_intact(const sample_file *self);

mqy_segment converting(mqy_segment segment, mqy_dtype file_type, mqy_dtype buffer_type);
mqy_segment in_rows(mqy_segment segment, uint64_t row_size, uint64_t row_pitch);
/* Queues a write of one plain segment. */
void write_file(mqy_queue *queue, mqy_file *file, mqy_buffer *buffer, uint64_t buffer_offset,
                uint64_t file_offset, uint64_t size);
/* Queues one segment on the.queue, with a progress function. */
void transfer_watched(mqy_file *file, mqy_file_flags direction, mqy_segment segment,
                      mqy_progress_function *progress, void *user);

/* These move the segments on the.queue and by the reference, and then compare all of the destination. */
void check_read(const sample_file *file, const specimen *to, const mqy_segment *segments, size_t count);
void check_write(sample_file *file, const specimen *from, const mqy_segment *segments, size_t count);
/* Likewise for one plain segment, and a new buffer with room on both sides of it. */
void check_plain_read(const sample_file *file, uint64_t offset, uint64_t size);
void check_plain_write(sample_file *file, uint64_t offset, uint64_t size);

mqy_file_info file_info(mqy_file *file);
bool route_is(mqy_file *file, const char *name);
void assert_route(mqy_file *file, const char *name);

uint64_t slot_size(void);
/* These skip the test where the file system lacks O_DIRECT, or where a setting forces a route. */
void need_direct_io(void);
void need_free_choice(void);

#endif
