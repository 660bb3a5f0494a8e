/* For the adapters of this project, each of which defines services. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_SERVICES_H
#define MEMQUAY_ADAPTER_SUPPORT_SERVICES_H

#include "adapter_support/embed.h"
#include "adapter_support/symbol_table.h"
#include "base/support.h"

#include <memquay/adapter.h>

#include <stdio.h>

extern const mqy_services *services;

/* As FAIL, for code that links nothing of Memquay. */
#define REFUSE(result, ...) (services->set_error(__VA_ARGS__), (result))
#define REFUSE_NO_MEMORY(what) REFUSE(MQY_ERROR_OUT_OF_MEMORY, "out of host memory for %s", what)

/* For attach, with the words of symbol_table_load. */
static inline mqy_result refuse_library(const char *what, const char *file, const char *words)
{
    return library_is_absent(file, words)
               ? REFUSE(MQY_ERROR_NOT_FOUND, "no %s: %s", what, words)
               : REFUSE(MQY_ERROR_DRIVER, "the %s is too old or broken: %s. Install a current one", what,
                        words);
}

/* As sysfs spells it. Domains have up to five digits. */
static inline void set_pci_address(mqy_device_traits *traits, uint32_t domain, uint32_t bus, uint32_t slot,
                                   uint32_t function)
{
    snprintf(traits->pci_address, sizeof traits->pci_address, "%04x:%02x:%02x.%x", domain & 0xfffff,
             bus & 0xff, slot & 0x1f, function & 7);
}

/* For memory of the caller's that lies in an allocation which the driver has described. */
static inline mqy_result check_fits_allocation(const void *memory, uint64_t size, bool owned,
                                               const mqy_pointer_traits *traits)
{
    uint64_t offset = (uint64_t)((const char *)memory - (const char *)traits->start);
    if (owned && offset > 0)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "%p cannot be freed: its allocation starts at %p", memory,
                      traits->start);
    if (size > traits->size - offset)
        return REFUSE(MQY_ERROR_OUT_OF_RANGE,
                      "%" PRIu64 " bytes from %p do not fit in its allocation, which has %" PRIu64
                      " from there",
                      size, memory, traits->size - offset);
    return MQY_OK;
}

#endif
