/* Objects as descriptors, which other processes can import. These give 0 or an errno. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_DMA_BUFS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_DMA_BUFS_H

#include <fcntl.h>
#include <libdrm/drm.h>

int dma_buf_export(struct drm_prime_handle *request);
int dma_buf_import(struct drm_prime_handle *request);

#endif
