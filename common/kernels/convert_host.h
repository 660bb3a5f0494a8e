/* Conversion on the host, with the same bits as the kernels. */
#ifndef MEMQUAY_KERNELS_CONVERT_HOST_H
#define MEMQUAY_KERNELS_CONVERT_HOST_H

#include <memquay/file.h>

/* Converts size bytes of the source. The types are a pair in EACH_CONVERSION. The two ranges do not overlap,
 * and neither needs to be aligned. */
typedef void host_conversion(void *to, mqy_dtype to_type, const void *from, mqy_dtype from_type,
                             uint64_t size);

/* With the best vector instructions that this processor has. */
host_conversion convert_on_host;
/* With those that every processor of the architecture has. */
host_conversion convert_on_any_host;

#endif
