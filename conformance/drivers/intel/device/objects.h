/* Buffer objects: the memory that batches use. Functions that return int give 0 or an errno. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_OBJECTS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_OBJECTS_H

#include "engine/engine.h"

typedef enum object_kind {
    OBJECT_IN_SYSTEM,
    OBJECT_ON_DEVICE,
    OBJECT_IMPORTED, /* on the device, where its maker has counted it */
    OBJECT_OF_USER_PAGES
} object_kind;

/* The first three members never change, and need no lock. */
typedef struct object {
    object_kind kind;
    unsigned char *bytes;
    uint64_t size;
    uint64_t address; /* on the GPU, as its latest batch gave it; zero before the first */
    size_t batches;   /* unfinished ones that use it, and so keep it alive */
    uint64_t dma_buf; /* the inode of the file that holds its bytes in place of the common one, or zero */
    bool is_closed, is_pinned;
} object;

/* A new descriptor of the file that holds all objects but those of user pages, or -1. */
int objects_open_file(void);
uint64_t object_offset_in_file(const object *self);

int object_create(object_kind kind, uint64_t size, uint32_t *handle);
int object_wrap_pages(uintptr_t address, uint64_t size, uint32_t *handle);
int object_close(uint32_t handle);

/* NULL if there is none. */
object *object_of(uint32_t handle);
object *object_bound_at(uint64_t address);
/* Zero if there is none. */
uint32_t handle_of_dma_buf(uint64_t inode);

/* Takes user pages for the device, which a batch does before it uses them. */
int object_pin(object *self);
void object_leave_batch(object *self);

uint64_t free_device_memory(void);

#endif
