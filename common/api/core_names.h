/* The build puts this before each file that implements or uses a call of calls.h inside the library. There,
 * mqy_NAME has the symbol core_NAME, so those uses pass no layer. exports.c has the public symbols. */
#ifndef MEMQUAY_API_CORE_NAMES_H
#define MEMQUAY_API_CORE_NAMES_H

#include "api/calls.h"

#define CORE_PRAGMA(words) _Pragma(#words)
#define CORE_NAME(name) CORE_PRAGMA(redefine_extname mqy_##name core_##name)
#define CORE_CALL(name, ...) CORE_NAME(name)
#define CORE_GETTER(result, name, ...) CORE_NAME(name)
#define CORE_COUNTED(type) CORE_NAME(type##_retain) CORE_NAME(type##_release)

EACH_CALL(CORE_CALL)
EACH_GETTER(CORE_GETTER)
EACH_COUNTED(CORE_COUNTED)

#endif
