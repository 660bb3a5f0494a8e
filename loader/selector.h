/* Device selectors, as described at mqy_device_list. */
#ifndef MEMQUAY_LOADER_SELECTOR_H
#define MEMQUAY_LOADER_SELECTOR_H

#include "loader.h"

#include <stdbool.h>

#define SELECTOR_FORM "terms like cuda:0, host:* or !opencl:gpu, joined by ;"

/* Checks the whole selector, and says whether it selects the device. One without terms selects all. */
mqy_result selector_match(const char *selector, const mqy_device *device, bool *selected);
mqy_result selector_check(const char *selector);

#endif
