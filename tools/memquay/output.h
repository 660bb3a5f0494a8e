/* What the reports share. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_OUTPUT_H
#define MEMQUAY_TOOLS_MEMQUAY_OUTPUT_H

#include "base/support.h"

#include <jansson.h>

typedef struct size_text {
    char text[24];
} size_text;

/* "548.1 MB", in powers of 1,000 as rates are. */
size_text format_bytes(uint64_t bytes);

/* A JSON string in which bytes that are not UTF-8 have become U+FFFD; null for NULL. */
json_t *json_text(const char *text);
/* Takes over the entry, which may be NULL for want of memory. */
mqy_result add_to_list(json_t *report, const char *list, json_t *entry);
/* Prints the report, which may be NULL for want of memory, and releases it. */
mqy_result print_json(json_t *report);
/* The thread's last error, as a line on stderr. */
void print_error(void);

double seconds_now(void);

#endif
