/* Element types. */
#ifndef MEMQUAY_TRANSFER_DTYPE_H
#define MEMQUAY_TRANSFER_DTYPE_H

#include <memquay/file.h>

const char *dtype_name(mqy_dtype type);
/* Accepts equal types, and each conversion that exists. */
mqy_result dtype_check_pair(mqy_dtype from, mqy_dtype to);
/* The size that whole elements have once converted. */
uint64_t dtype_converted_size(uint64_t size, mqy_dtype from, mqy_dtype to);

#endif
