/* NVTX ranges, for profilers such as Nsight Systems. NVTX is all in its header, which a toolkit may lack. */
#include "device.h"

#if __has_include(<nvtx3/nvToolsExt.h>)

#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

static nvtxDomainHandle_t domain; /* NULL unless a tool is attached */

/* NVTX loads the tool that this variable names, and would do so in a set-user-ID program too. */
static void create_domain(void)
{
    if (secure_getenv("NVTX_INJECTION64_PATH"))
        domain = nvtxDomainCreateA("Memquay");
}

bool cuda_has_profiler(void)
{
    static pthread_once_t created = PTHREAD_ONCE_INIT;
    pthread_once(&created, create_domain);
    return domain != NULL;
}

static mqy_result range_begin(mqy_port *port, const char *name, uint64_t bytes)
{
    (void)port;
    nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                                   .payload.ullValue = bytes,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    nvtxDomainRangePushEx(domain, &range);
    return MQY_OK;
}

static mqy_result range_end(mqy_port *port)
{
    (void)port;
    nvtxDomainRangePop(domain);
    return MQY_OK;
}

void cuda_attach_ranges(mqy_adapter_table *table)
{
    table->range_begin = range_begin;
    table->range_end = range_end;
}

#else

bool cuda_has_profiler(void)
{
    return false;
}

void cuda_attach_ranges(mqy_adapter_table *table)
{
    (void)table;
}

#endif
