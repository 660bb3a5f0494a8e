/* Which devices and topics a run is about. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_CHOICE_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_CHOICE_H

#include "suite/support/verdicts.h"
#include "suite/topic_table.h"

#include <stdbool.h>

bool topic_is_for(const topic *candidate, const char *adapter);
/* The first of that name for the adapter, or for any if that is NULL. NULL if there is none. */
const topic *find_topic(const char *name, const char *adapter);

/* Makes it a failure that a device is absent. */
void require_devices(void);

/* These give EXIT_SUCCESS, or print why what is named cannot run, and give the exit status for that. */

/* Sets the.device, and reads what it is declared to lack. */
int choose_device(const char *name);
/* Does that, and sets the.partner if the topic needs one. */
int choose_topic(const char *name, const topic **chosen);

/* The exit status of a topic that has run. Where lacks are declared, it passes only if a test has. */
int judge_topic(const topic *ended, test_counts counts);

void print_heading(const char *name, bool with_partners);

#endif
