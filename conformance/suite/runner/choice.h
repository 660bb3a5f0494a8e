/* Which devices and topics a run is about. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_CHOICE_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_CHOICE_H

#include "suite/topic_table.h"

#include <stdbool.h>

bool topic_is_for(const topic *candidate, const char *adapter);
/* The first of that name for the adapter, or for any if that is NULL. NULL if there is none. */
const topic *find_topic(const char *name, const char *adapter);

/* These give EXIT_SUCCESS, or print why what is named cannot run, and give the exit status for that. */

/* Sets the.device. */
int choose_device(const char *name);
/* Does that, and sets the.partner if the topic needs one. */
int choose_topic(const char *name, const topic **chosen);

void print_heading(const char *name, bool with_partners);

#endif
