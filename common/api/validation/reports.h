/* What the validation layer says about objects. At exit, it lists those that are left. */
#ifndef MEMQUAY_API_VALIDATION_REPORTS_H
#define MEMQUAY_API_VALIDATION_REPORTS_H

#include "api/validation/handles.h"

/* For the record of an object that has had its last release. */
void report_open_mappings(const char *call, const handle_record *record);

#endif
