/* Counts the calls of one kind, on all threads, and says which of them fail. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_INJECTION_INJECTOR_H
#define MEMQUAY_CONFORMANCE_FAULTS_INJECTION_INJECTOR_H

#include <stdbool.h>

typedef enum fault_kind {
    FAULT_ALLOCATION, /* host memory, and threads */
    FAULT_ADAPTER,    /* a slot returns a failure */
    FAULT_WORK,       /* a transfer is accepted and not done, which its event shows */
    FAULT_SYSTEM,
    FAULT_LOSS_0, /* that device is lost at an adapter call, and stays so */
    FAULT_LOSS_1,
    FAULT_KIND_COUNT
} fault_kind;

typedef struct fault_plan {
    fault_kind kind;
    unsigned long number;  /* of the first call that fails, from 1; 0: none */
    bool persists;         /* all later ones fail too */
    const char *only_call; /* if not NULL, no other call counts */
    bool shows_stack;      /* on stderr, at the first that fails */
} fault_plan;

/* Nothing is counted until the injector is switched on. */
void injector_plan(fault_plan plan);
/* Returns whether it was on. */
bool injector_switch(bool is_on);
/* For the calling thread, around what a test does on its own account. These nest. */
void injector_begin_exemption(void);
void injector_end_exemption(void);
bool injector_is_exempt(void);

/* Counts a call, and returns whether it is to fail. */
bool injector_strikes(fault_kind kind, const char *call);
/* The first call that has failed, or NULL. */
const char *injector_first_struck(void);

#endif
