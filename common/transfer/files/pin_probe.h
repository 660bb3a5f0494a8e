/* Finding out whether a driver keeps the file pages that it pins. One that only notes their addresses, and
 * copies with the CPU or through the host's page tables, faults when the file is cut short, which ends the
 * process or loses the device. No API says which kind a driver is. */
#ifndef MEMQUAY_TRANSFER_FILES_PIN_PROBE_H
#define MEMQUAY_TRANSFER_FILES_PIN_PROBE_H

#include "pool/file_pages.h"

/* It overwrites the start of the scratch segment's device memory. MQY_ERROR_UNSUPPORTED if the driver does
 * not keep them, or the page table does not show their loss. What it pins is left to the next trim. */
mqy_result pin_probe_run(file_pages *pages, mqy_port *port, int page_table, mqy_host_segment scratch);

#endif
