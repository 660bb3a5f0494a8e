#include "adapter_names.h"

#include "base/setting_values.h"
#include "base/support.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define IGNORED "-_ "
#define SYCL_PREFIX "ext_oneapi_" /* as older versions of sycl-ls print back ends */

/* Ours, then the others that ONEAPI_DEVICE_SELECTOR may name for a SYCL runtime in the same job. */
static const char *const known[] = {"cuda", "host",       "level_zero",     "opencl",
                                    "hip",  "native_cpu", "esimd_emulator", "offload"};

bool adapter_name_is_spelt(const char *name, const char *word)
{
    if (*word == '-' && *name != '-') /* "-cuda" is meant to exclude it */
        return false;
    for (;; name++, word++) {
        name += strspn(name, IGNORED);
        word += strspn(word, IGNORED);
        if (*name != tolower((unsigned char)*word))
            return false;
        if (*name == '\0')
            return true;
    }
}

const char *adapter_name_known(const char *word)
{
    if (strncasecmp(word, SYCL_PREFIX, strlen(SYCL_PREFIX)) == 0)
        word += strlen(SYCL_PREFIX);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (adapter_name_is_spelt(known[i], word))
            return known[i];
    }
    return NULL;
}

name_advice adapter_name_advice(const char *word)
{
    name_advice advice = {"Use cuda, level_zero, opencl, host, or one from MQY_ADAPTER_PATH"};
    size_t least = min_u64(strlen(word) / 2, 2) + 1;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t distance = edit_distance(word, known[i]);
        if (distance < least) {
            least = distance;
            snprintf(advice.text, sizeof advice.text, "Did you mean %s?", known[i]);
        }
    }
    return advice;
}
