/* Buffers and images beside a plain copy of what they must hold. A refused command changes nothing. An
 * accepted one changes the copy, and its bytes may be lost only if its queue's next finish fails.
 *
 * A queue is given by its position in the trial. Calls on an object that could not be made do nothing. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_TRACKED_H
#define MEMQUAY_CONFORMANCE_FAULTS_TRACKED_H

#include "trial.h"

enum {
    IMAGE_ROW = 256 /* in pixels, which are bytes. Images are used by whole rows */
};

typedef struct tracked {
    mqy_buffer *buffer;
    mqy_image *image;
    uint64_t size;
    uint8_t *expected;
    uint8_t *writers; /* for each byte, the batch of commands between two finishes that wrote it */
    bool is_immutable;
    bool is_window; /* its bytes are its parent's */
} tracked;

/* The caller gives it its buffer or image, and the trial verifies and releases that. NULL contents are zeros.
 */
tracked *track(uint64_t size, const void *contents);
/* The descriptor needs no struct_size. */
tracked *new_buffer(mqy_buffer_desc desc);
tracked *new_window(const tracked *parent, uint64_t offset, uint64_t size);
tracked *new_image(uint64_t size, const void *contents);
mqy_image_region image_rows(uint64_t offset, uint64_t size);

/* For a command that the queue has accepted. */
void note_write(unsigned queue, tracked *object, uint64_t offset, uint64_t size, const void *bytes);
/* The bytes must be equal if the queue's next finish succeeds. */
void note_read(unsigned queue, const void *arriving, const void *expected, uint64_t size);
void note_may_be_lost(tracked *object, uint64_t offset, uint64_t size);
bool may_be_lost(const tracked *object);

/* Returns whether it succeeded. */
bool finish(unsigned queue);
bool finish_all(void);

void write_range(unsigned queue, tracked *object, uint64_t offset, uint64_t size);
void read_range(unsigned queue, const tracked *object, uint64_t offset, uint64_t size);
void copy_range(unsigned queue, tracked *to, uint64_t to_offset, const tracked *from, uint64_t from_offset,
                uint64_t size);
/* Maps the range, checks it, changes it, and unmaps it on the other queue. */
void change_by_mapping(unsigned queue, tracked *object, uint64_t offset, uint64_t size);

/* With the faults off: all that must be intact is, nothing is wrong, and what was lost can be written again.
 */
void tracked_verify(tracked *object);
void tracked_release(tracked *object);
void tracked_verify_all(void);
void tracked_release_all(void);

#endif
