/* A store that reads as zeros: the source of a rect of them, since a fill has no gaps. */
#ifndef MEMQUAY_TRANSFER_ZERO_STORE_H
#define MEMQUAY_TRANSFER_ZERO_STORE_H

#include "transfer/store.h"

/* It is static, and may be retained and released at will. It cannot be written. */
store *zero_store(void);

#endif
