/* Lines on stderr, up to the level in MQY_LOG. */
#ifndef MEMQUAY_BASE_LOG_H
#define MEMQUAY_BASE_LOG_H

#include <memquay/adapter.h>

#include <stdbool.h>

void log_set_level(mqy_log_level level);
bool log_wants(mqy_log_level level);
void log_line(mqy_log_level level, const char *format, ...) MQY_PRINTF(2, 3);
/* Printed at every level. It is for what a layer finds, and for bad settings: one that is silently ignored
 * costs its user hours. */
void log_always(const char *label, const char *format, ...) MQY_PRINTF(2, 3);

#endif
