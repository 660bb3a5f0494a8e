/* Handles that are never given out twice, so that a stale one is always noticed. */
#ifndef MEMQUAY_DRIVERS_ENGINE_HANDLES_H
#define MEMQUAY_DRIVERS_ENGINE_HANDLES_H

#include "engine/engine.h"

/* A type is known by its address. */
typedef struct handle_type {
    const char *name;
} handle_type;

/* Takes over an object that came from engine_new. */
void *handle_create(const handle_type *type, void *object);

/* Frees the object too. */
void handle_destroy(const handle_type *type, const void *handle);

void *handle_object(const handle_type *type, const void *handle) __attribute__((returns_nonnull));

bool handle_is_live(const handle_type *type, const void *handle);

/* Brackets a call that only one thread at a time may make on the object. Claiming drops the lock for a
 * moment, to let a rival show itself. */
void *handle_claim(const handle_type *type, const void *handle) __attribute__((returns_nonnull));
void handle_unclaim(const handle_type *type, const void *handle);

#endif
