/* What each optional function of the adapter table does unless the adapter replaces it. */
#ifndef MEMQUAY_TRANSFER_DEFAULTS_TABLE_H
#define MEMQUAY_TRANSFER_DEFAULTS_TABLE_H

#include <memquay/adapter.h>

extern const mqy_adapter_table default_table;

#endif
