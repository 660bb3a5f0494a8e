/* One submission: where its commands start, the objects that they may use, and what its kernels do. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_BATCH_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_BATCH_H

#include "engine/operand.h"
#include "intel/device/objects.h"

#include <libdrm/i915_drm.h>
#include <stdatomic.h>

/* The driver gives device memory addresses that no host pointer has. But it takes a reservation from the
 * host's. */
#define HOST_ADDRESS_LIMIT (UINT64_C(1) << 47)
/* Higher bits only repeat the highest of these. */
#define GPU_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

typedef struct batch batch;

/* The device runs no GPU code. An effect is what the kernels of one Level Zero call would do, and it happens
 * at the first of them. It starts a larger struct from engine_new, which its last user frees. */
typedef struct effect {
    void (*run)(const struct effect *self, const batch *within);
    bool replaces_blits; /* it also stands for the call's blits */
    atomic_bool has_run;
    atomic_uint users;
} effect;

typedef struct binding {
    object *memory;
    uint64_t address;
} binding;

/* Addresses of the host's at which several pages lie side by side, as they do on the GPU. */
typedef struct window {
    struct window *next;
    void *start;
    uint64_t size;
} window;

struct batch {
    batch *next; /* in its context, under the lock */
    uint64_t start;
    effect *effect; /* NULL for work that the driver made up itself */
    atomic_bool is_cancelled;
    window **windows; /* the list of those that its commands have needed */
    size_t binding_count;
    binding bindings[];
};

/* Gives 0 or an errno. */
int batch_create(const struct drm_i915_gem_execbuffer2 *request, batch **created);
void batch_destroy(batch *self);

/* The rest needs no lock. */

/* Between these, the batches that this thread submits carry the effect. */
void effect_begin(effect *self);
void effect_end(void);

/* Where the bytes at a GPU address live, or NULL unless one object of the batch holds them all. */
unsigned char *batch_find(const batch *self, uint64_t address, uint64_t size);

/* The same for a host pointer into user pages, which have another address on the GPU. */
unsigned char *batch_find_pages(const batch *self, uintptr_t pointer, uint64_t size);

/* Whether the address is in a page of a reservation, which the batch holds. */
bool batch_has_page_at(const batch *self, uint64_t address);

/* Like batch_find, but the rows may lie on several pages, and a miss is a GPU fault. The user is named in its
 * message. */
operand batch_reach(const batch *self, extent area, const char *user);

#endif
