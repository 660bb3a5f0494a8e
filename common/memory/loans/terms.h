/* What the files of this folder share. */
#ifndef MEMQUAY_MEMORY_LOANS_TERMS_H
#define MEMQUAY_MEMORY_LOANS_TERMS_H

#include "base/reaper.h"
#include "memory/allocations.h"
#include "memory/loans/loan.h"

typedef struct loan {
    reaper_job job;
    root_buffer *root;
    mqy_release_function *released;
    void *user;
    bool owned;
    allocation *pointer;        /* the plain allocation that the memory lies in, or NULL */
    mqy_queue *deferring_queue; /* whose function or capture its release would have waited for, or NULL */

    unsigned write_backs; /* that have been tried; the next three are of the latest */
    mqy_queue *queue;
    command *reader;
    failure *cause;

    struct loan *next, **link; /* among the borrowed ones */
    /* For exit.c, whose lock guards all but the first. */
    atomic_bool ending_awaits_caller;
    bool is_ending, is_rescued;
    struct rescue *rescues;
    failure *rescue_failure;
} loan;

/* Borrowed memory is listed until it has been given back, so that exit can see to it. */
void loan_list(loan *self);
void loan_note_ending(loan *self);
void loan_unlist(loan *self);

/* A new queue of a device that can reach the root's home. */
mqy_result loan_create_queue(const root_buffer *root, mqy_queue **queue);

#endif
