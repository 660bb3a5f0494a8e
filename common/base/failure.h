/* A failure with its message, kept so that another thread can report it later. */
#ifndef MEMQUAY_BASE_FAILURE_H
#define MEMQUAY_BASE_FAILURE_H

#include "base/object.h"

typedef struct failure {
    object object;
    mqy_result result;
    bool inherited; /* it already says that an earlier failure is the cause */
    const char *message;
} failure;

/* Keeps the thread's last error. Never NULL: without memory, it keeps that fact instead. */
failure *failure_capture(mqy_result result);
/* If result is a failure, captures it, unless there is a first one already. Returns whether it is MQY_OK. */
bool failure_keep_first(_Atomic(failure *) *first, mqy_result result);
/* The failure of a command that reads what cause left unwritten. */
failure *failure_inherit(failure *cause);
failure *failure_retain(failure *kept);
void failure_release(failure *kept);
/* Makes it the thread's last error, and returns its result. NULL is MQY_OK. */
mqy_result failure_raise(const failure *kept);
/* The same, and it drops the reference. */
mqy_result failure_raise_and_release(failure *kept);

/* As mqy_set_last_error for a short constant, without the cost of formatting. */
void error_set_fixed_words(const char *words);

#endif
