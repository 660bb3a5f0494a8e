/* The names of adapters, as people spell them. */
#ifndef MEMQUAY_LOADER_ADAPTER_NAMES_H
#define MEMQUAY_LOADER_ADAPTER_NAMES_H

#include <stdbool.h>

#define ADAPTER_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

enum {
    LONGEST_ADAPTER_NAME = 31
};

/* It ignores case, spaces, - and _. */
bool adapter_name_is_spelt(const char *name, const char *word);

/* The back end that the word spells, of those that are known whether installed or not; else NULL. */
const char *adapter_name_known(const char *word);

typedef struct name_advice {
    char text[96];
} name_advice;

/* What to tell a user whose word is no adapter's name. */
name_advice adapter_name_advice(const char *word);

#endif
