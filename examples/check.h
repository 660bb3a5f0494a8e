/* How the examples handle errors. */
#ifndef MEMQUAY_EXAMPLES_CHECK_H
#define MEMQUAY_EXAMPLES_CHECK_H

#include <memquay/memquay.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(mqy_result result)
{
    if (result != MQY_OK) {
        fprintf(stderr, "%s: %s\n", mqy_result_name(result), mqy_last_error());
        exit(1);
    }
}

#endif
