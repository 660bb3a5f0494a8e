/* Device selectors, as docs/settings.md describes them. */
#ifndef MEMQUAY_LOADER_SELECTOR_H
#define MEMQUAY_LOADER_SELECTOR_H

#include "loader.h"

#include <stdbool.h>

typedef struct device_selector device_selector;

/* The lasting name of the adapter that a word spells, or NULL if there is no such adapter. */
typedef const char *adapter_lookup(const char *word);

/* Blank text selects all devices. The caller frees the result. */
mqy_result selector_parse(const char *text, adapter_lookup *find_adapter, device_selector **parsed);

bool selector_selects(const device_selector *self, const mqy_device *device);

/* Whether it would select a device of an adapter that is not loaded, taking those to be of that kind. */
bool selector_wants_adapter(const device_selector *self, const char *adapter, mqy_device_kind kind);

/* Whether it asks only for adapters, by name, that pass the test. */
bool selector_names_only(const device_selector *self, bool (*passes)(const char *adapter));

#endif
