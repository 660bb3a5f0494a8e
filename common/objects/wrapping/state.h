/* What the files of this folder share. */
#ifndef MEMQUAY_OBJECTS_WRAPPING_STATE_H
#define MEMQUAY_OBJECTS_WRAPPING_STATE_H

#include "objects/pointers/allocations.h"
#include "objects/root.h"

typedef struct wrap {
    command_waiter waiter;
    root_buffer *root;
    place home; /* of borrowed memory */
    mqy_release_function *released;
    void *user;
    bool owned;
    object *reservation;        /* its block's, or NULL */
    allocation *pointer;        /* the plain allocation that the memory lies in, or NULL */
    mqy_queue *deferring_queue; /* whose function or capture its release would have waited for, or NULL */

    unsigned write_backs; /* that have been tried; the next two are of the latest */
    command *reader;
    failure *cause;

    /* For exit.c, whose lock guards them. */
    struct wrap *next, **link; /* among the borrowed ones */
    command *awaited;          /* by its ending, or NULL */
    bool is_ending, is_rescued;
    struct rescue *rescues;
    failure *rescue_failure;
} wrap;

/* Its wrap_calls. */
void wrap_end(root_buffer *root);
bool wrap_release_at_exit(root_buffer *root, mqy_buffer *buffer);

/* Borrowed memory is listed until it has been given back, so that exit can see to it. */
void wrap_list(wrap *self);
void wrap_note_ending(wrap *self);
/* It takes over the reference. awaited may be NULL. */
void wrap_note_awaited(wrap *self, command *awaited);
void wrap_unlist(wrap *self);

#endif
