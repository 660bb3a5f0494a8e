/* What the validation layer says about objects. */
#ifndef MEMQUAY_API_VALIDATION_REPORTS_H
#define MEMQUAY_API_VALIDATION_REPORTS_H

#include "api/validation/handles.h"

void report_leaks_at_exit(void);
/* For the record of an object that has had its last release. */
void report_open_mappings(const char *call, const handle_record *record);

#endif
