/* Peer access, and which memory a context's work may touch. */
#include "standin.h"

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER_DRIVER();
    device *user;
    device *holder;
    CHECK(find_device(dev, &user));
    CHECK(find_device(peerDev, &holder));
    *canAccessPeer = devices_are_peers(user, holder);
    return CUDA_SUCCESS;
}

/* By its id, so that a reset of either context ends the access. */
bool context_has_peer(const context *user, const context *holder)
{
    for (size_t i = 0; i < user->peer_count; i++) {
        if (user->peer_ids[i] == holder->id)
            return true;
    }
    return false;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned flags)
{
    ENTER_DRIVER();
    context *user;
    CHECK(find_current_context(&user));
    const context *holder = context_of(peerContext);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (holder == user || holder->id == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!devices_are_peers(user->device, holder->device))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context_has_peer(user, holder))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    user->peer_ids = engine_resize(user->peer_ids, (user->peer_count + 1) * sizeof *user->peer_ids);
    user->peer_ids[user->peer_count++] = holder->id;
    return CUDA_SUCCESS;
}

operand resolve_device_memory(const context *user, extent area)
{
    operand found = operand_resolve((void *)area.address, area);
    if (found.kind == MEMORY_PAGEABLE)
        violation("pageable-memory",
                  "no allocation or registration holds the %" PRIu64 " bytes at device pointer %#" PRIxPTR,
                  extent_span(&area), area.address);
    if (access_to(found.memory, user->device, area) == CU_MEM_ACCESS_FLAGS_PROT_NONE)
        violation("unmapped-memory", "%" PRIu64 " bytes at %#" PRIxPTR " reach a hole or a closed mapping",
                  extent_span(&area), area.address);
    if (found.kind == MEMORY_DEVICE && memory_owner(found.memory)->device != user->device)
        found.kind = MEMORY_PEER;
    return found;
}

operand reach_device_memory(const context *user, extent area)
{
    operand found = resolve_device_memory(user, area);
    if (found.memory && !context_reaches(user, found.memory))
        violation("peer-access",
                  "a kernel or memset on device %s uses %s memory at %#" PRIxPTR
                  " that is not mapped in its context",
                  user->device->name, memory_kind_name(found.kind), area.address);
    return found;
}
