/* The fastest plain way to read a cached file on the raw driver: threads that each fill three pinned slots
 * in turn, and reuse one when its event has passed. All copies go to one stream. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_PROBE_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_PROBE_H

#include "trials.h"

/* 16, or as many as there are CPUs. */
unsigned probe_thread_count(void);

trial trial_probe; /* its setup is a pieces */

#endif
