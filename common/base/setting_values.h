/* The spellings of setting values. Each parser takes trimmed text, and ignores case. */
#ifndef MEMQUAY_BASE_SETTING_VALUES_H
#define MEMQUAY_BASE_SETTING_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool parse_boolean(const char *text, uint64_t *value);
/* A boolean, or any whole number: all but 0 are on. */
bool parse_switch(const char *text, uint64_t *value);
/* These two give a bit for each engine. An index, or for all of them a negative number or "all". */
bool parse_engine_index(const char *text, uint64_t *value);
/* "FIRST:LAST", or a switch for all or none, where -1 is none too. */
bool parse_engine_range(const char *text, uint64_t *value);
bool parse_integer(const char *text, uint64_t *value);
/* "4096", "512M", "1.5GiB", "2 gb", "8e9". Every unit is a power of 1,024. */
bool parse_size(const char *text, uint64_t *value);
/* From "0%" to "100%". */
bool parse_percentage(const char *text, double *value);
/* The position of text among choices, which are joined by ", ". */
bool parse_choice(const char *text, const char *choices, uint64_t *value);

/* The fewest insertions, deletions and replacements that turn a into b, over their first 63 bytes. */
size_t edit_distance(const char *a, const char *b);

#endif
