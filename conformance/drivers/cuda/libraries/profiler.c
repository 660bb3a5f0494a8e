/* A stand-in profiler: an NVTX injection library that notes the ranges of one domain. */
#include "profiler.h"

#include "engine/engine.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

MQY_API range_profile profiler_standin_profile;
MQY_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

static range_profile *const profile = &profiler_standin_profile;
static _Thread_local int depth;

static nvtxDomainHandle_t create_domain(const char *name)
{
    snprintf(profile->domain, sizeof profile->domain, "%s", name);
    return (nvtxDomainHandle_t)profile;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range)
{
    if (domain != (nvtxDomainHandle_t)profile || range->version != NVTX_VERSION ||
        range->size != sizeof *range || range->messageType != NVTX_MESSAGE_TYPE_ASCII ||
        range->payloadType != NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
        violation("nvtx-range", "a range lacks its domain, its name or its bytes");
    size_t index = profile->begun++;
    if (index < MOST_PROFILED_RANGES) {
        profiled_range *noted = &profile->ranges[index];
        snprintf(noted->name, sizeof noted->name, "%s", range->message.ascii);
        noted->bytes = range->payload.ullValue;
    }
    return depth++;
}

static int pop(nvtxDomainHandle_t domain)
{
    if (domain != (nvtxDomainHandle_t)profile || depth == 0)
        violation("nvtx-range", "a thread ends a range that it has not begun");
    profile->ended++;
    return --depth;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable slots;
    unsigned count;
    if (!callbacks || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &slots, &count))
        return 0;
    *slots[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *slots[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *slots[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
