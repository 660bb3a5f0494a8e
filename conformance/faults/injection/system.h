/* Faults in system calls: those of the library's table, and those that only look after the cache folder. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_INJECTION_SYSTEM_H
#define MEMQUAY_CONFORMANCE_FAULTS_INJECTION_SYSTEM_H

#include <memquay/core.h>

mqy_result system_faults_install(void);

#endif
