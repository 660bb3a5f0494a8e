/* What the files of this folder share. */
#ifndef MEMQUAY_MEMORY_LOANS_TERMS_H
#define MEMQUAY_MEMORY_LOANS_TERMS_H

#include "memory/allocations.h"
#include "memory/loans/loan.h"

typedef struct loan {
    command_waiter waiter;
    root_buffer *root;
    mqy_release_function *released;
    void *user;
    bool owned;
    allocation *pointer;        /* the plain allocation that the memory lies in, or NULL */
    mqy_queue *deferring_queue; /* whose function or capture its release would have waited for, or NULL */

    unsigned write_backs; /* that have been tried; the next two are of the latest */
    command *reader;
    failure *cause;

    struct loan *next, **link; /* among the borrowed ones */
    /* For exit.c, whose lock guards them. */
    command *awaited; /* by its ending, or NULL */
    bool is_ending, is_rescued;
    struct rescue *rescues;
    failure *rescue_failure;
} loan;

/* Borrowed memory is listed until it has been given back, so that exit can see to it. */
void loan_list(loan *self);
void loan_note_ending(loan *self);
/* awaited may be NULL. */
void loan_note_awaited(loan *self, command *awaited);
void loan_unlist(loan *self);

/* That of a device that can reach the root's home. */
background *loan_background(const root_buffer *root);

#endif
