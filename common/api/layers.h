/* A layer is a table of calls that wraps another. Only the members that calls.h lists are used. */
#ifndef MEMQUAY_API_LAYERS_H
#define MEMQUAY_API_LAYERS_H

#include "api/calls.h"

#include <memquay/api.h>

#include <stdatomic.h>

/* The table that the public symbols lead to. Without layers, it is the library's own. */
extern _Atomic(const mqy_api *) outermost_table;

/* Puts the layers of MQY_LAYERS in front. Call it once, before any object exists. */
void layers_start(void);

/* Each returns its own table, in front of next. */
const mqy_api *validation_wrap(const mqy_api *next);
const mqy_api *tracing_wrap(const mqy_api *next);

/* With TABLE_PREFIX defined, initialisers that set each member NAME to the function of that prefix and name.
 */
#define PASTE_EXPANDED(first, second) first##second
#define PASTE(first, second) PASTE_EXPANDED(first, second)
#define MEMBER(name) .name = PASTE(TABLE_PREFIX, name),
#define CALL_MEMBER(name, ...) MEMBER(name)
#define GETTER_MEMBER(result, name, ...) MEMBER(name)
#define COUNTED_MEMBERS(type) MEMBER(type##_retain) MEMBER(type##_release)
#define LAYERED_MEMBERS        \
    EACH_CALL(CALL_MEMBER)     \
    EACH_GETTER(GETTER_MEMBER) \
    EACH_COUNTED(COUNTED_MEMBERS)

#endif
