/* Loading cuFile, and keeping its driver open for the ports that have used it. */
#ifndef MEMQUAY_ADAPTERS_CUDA_CUFILE_DRIVER_H
#define MEMQUAY_ADAPTERS_CUDA_CUFILE_DRIVER_H

#include "cufile_abi.h"
#include "device.h"

/* Filled in by the first cufile_join that succeeds. */
extern cufile_library cufile;
/* Where the kernel's modules are described. A test adapter replaces it. */
extern const char *cufile_proc_folder;

/* Whether nvidia-fs is loaded. Without it cuFile only copies through the host, and slower than we do. */
bool cufile_has_kernel_driver(void);

/* It needs the port's context to be current. The first call takes 200 ms. */
mqy_result cufile_join(const mqy_port *port);
/* For any port that is closing. */
void cufile_leave(const mqy_port *port);

/* Words a failure. */
mqy_result cufile_result(const char *function, cufile_status status);

#endif
