/* Conversion by floating-point arithmetic, which shares nothing with the library's integer code. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FLOAT_REFERENCE_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FLOAT_REFERENCE_H

#include <memquay/file.h>

/* Exact: a double holds every value of every type. */
double float_decode(mqy_dtype type, uint64_t bits);
/* Rounds once, to nearest even. A NaN becomes the quiet NaN of its sign without a payload. */
uint64_t float_encode(mqy_dtype type, double value);

#endif
