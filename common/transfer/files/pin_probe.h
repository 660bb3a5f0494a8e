/* Finding out whether a driver keeps the file pages that it pins. One that only notes their addresses, and
 * copies with the CPU or through the host's page tables, faults when the file is cut short, which ends the
 * process or loses the device. No API says which kind a driver is. */
#ifndef MEMQUAY_TRANSFER_FILES_PIN_PROBE_H
#define MEMQUAY_TRANSFER_FILES_PIN_PROBE_H

#include <memquay/adapter.h>

/* It overwrites the start of the scratch memory, which has size bytes. MQY_ERROR_UNSUPPORTED if the driver
 * does not keep them. */
mqy_result pin_probe_run(mqy_port *port, mqy_engine engine, mqy_location scratch, uint64_t size);

#endif
