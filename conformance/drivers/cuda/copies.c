/* The driver's own copies and memsets. */
#include "arrays.h"
#include "streams.h"

#include <stdlib.h>

#define WIDEST_PITCH INT32_MAX /* CU_DEVICE_ATTRIBUTE_MAX_PITCH */

/* One side of a copy, as the call names it. */
typedef struct copy_side {
    CUmemorytype type;
    extent area;
} copy_side;

typedef struct memset_command {
    command base;
    uint32_t value;
    size_t value_size;
} memset_command;

static CUresult resolve_side(const context *user, copy_side side, operand *found)
{
    if (side.type == CU_MEMORYTYPE_DEVICE || side.type == CU_MEMORYTYPE_ARRAY) {
        *found = resolve_device_memory(user, side.area);
        extent span = extent_of_range(side.area.address, extent_span(&side.area));
        bool spans_hole = access_to(found->memory, user->device, span) == CU_MEM_ACCESS_FLAGS_PROT_NONE;
        return spans_hole ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    }
    if (side.type != CU_MEMORYTYPE_HOST)
        return CUDA_ERROR_NOT_SUPPORTED;
    *found = operand_resolve((void *)side.area.address, side.area);
    bool is_partly_pinned =
        found->kind == MEMORY_PAGEABLE && memory_near(side.area.address, extent_span(&side.area));
    return is_partly_pinned || found->kind == MEMORY_DEVICE ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static bool is_staged(const context *user, const operand *side)
{
    return side->kind == MEMORY_PEER && !context_reaches(user, side->memory);
}

/* A packed copy of pageable bytes, which run_copy frees. */
static operand take_bytes_now(const operand *from)
{
    extent area = from->area;
    unsigned char *bytes = engine_resize(NULL, extent_bytes(&area));
    area.address = (uintptr_t)bytes;
    area.row_pitch = area.width;
    area.slice_pitch = area.width * area.height;
    operand taken = {area, MEMORY_PAGEABLE, NULL, bytes};
    operand_copy(&taken, from);
    return taken;
}

static void run_copy(operation *work)
{
    operand_copy(&work->to, &work->from);
    if (work->from.kind == MEMORY_PAGEABLE)
        free(work->from.bytes);
}

static CUresult append_copy(CUstream handle, const char *name, copy_side to_side, copy_side from_side)
{
    stream *queue;
    CHECK(find_stream(handle, &queue));
    if (extent_span(&to_side.area) == 0)
        return CUDA_SUCCESS;
    const context *user = queue->base.owner;
    operand to;
    operand from;
    CHECK(resolve_side(user, to_side, &to));
    CHECK(resolve_side(user, from_side, &from));
    command *copy = engine_new(sizeof *copy);
    copy->work.run = run_copy;
    copy->work.name = is_staged(user, &to) || is_staged(user, &from) ? "staged" : name;
    copy->work.to = to;
    copy->work.from = from.kind == MEMORY_PAGEABLE ? take_bytes_now(&from) : from;
    stream_append(queue, copy, "main");
    return to.kind == MEMORY_PAGEABLE ? mark_wait(queue->last, FOREVER) : CUDA_SUCCESS;
}

static copy_side on_device(CUdeviceptr pointer, size_t size)
{
    return (copy_side){CU_MEMORYTYPE_DEVICE, extent_of_range(pointer, size)};
}

static copy_side on_host(const void *pointer, size_t size)
{
    return (copy_side){CU_MEMORYTYPE_HOST, extent_of_range((uintptr_t)pointer, size)};
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream)
{
    ENTER_DRIVER();
    return append_copy(hStream, "copy", on_device(dstDevice, ByteCount), on_host(srcHost, ByteCount));
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    ENTER_DRIVER();
    return append_copy(hStream, "copy", on_host(dstHost, ByteCount), on_device(srcDevice, ByteCount));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    ENTER_DRIVER();
    return append_copy(hStream, "copy", on_device(dstDevice, ByteCount), on_device(srcDevice, ByteCount));
}

static void check_named_context(CUdeviceptr pointer, CUcontext handle)
{
    const context *named = context_of(handle);
    const allocation *memory = memory_at(pointer);
    if (!memory || memory->kind != MEMORY_DEVICE)
        return;
    if (is_reservation(memory) ? memory_owner(memory)->device != named->device
                               : memory_owner(memory) != named)
        violation("other-context", "a peer copy names another context than that of its memory at %#llx",
                  pointer);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    ENTER_DRIVER();
    check_named_context(dstDevice, dstContext);
    check_named_context(srcDevice, srcContext);
    return append_copy(hStream, "copy", on_device(dstDevice, ByteCount), on_device(srcDevice, ByteCount));
}

/* The fields that CUDA_MEMCPY3D has twice. */
typedef struct box_side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, level, pitch, height;
} box_side;

static CUresult locate_array_box(const CUDA_MEMCPY3D *box, box_side side, copy_side *located)
{
    array *holder;
    CHECK(find_array(side.array, &holder));
    if (side.level != 0)
        return CUDA_ERROR_INVALID_VALUE;
    located->type = side.type;
    extent size = {.width = box->WidthInBytes, .height = box->Height, .depth = box->Depth};
    return locate_in_array(holder, side.x, side.y, side.z, size, &located->area);
}

/* A pitch or a height may be left zero where nothing steps by it. */
static CUresult locate_box(const CUDA_MEMCPY3D *box, box_side side, copy_side *located)
{
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return locate_array_box(box, side, located);
    bool has_slices = side.z + box->Depth > 1;
    bool has_rows = has_slices || side.y + box->Height > 1;
    if (side.level != 0 || side.pitch > WIDEST_PITCH)
        return CUDA_ERROR_INVALID_VALUE;
    if ((has_rows || side.pitch != 0) && side.pitch < side.x + box->WidthInBytes)
        return CUDA_ERROR_INVALID_VALUE;
    if ((has_slices || side.height != 0) && side.height < side.y + box->Height)
        return CUDA_ERROR_INVALID_VALUE;
    uintptr_t base = side.type == CU_MEMORYTYPE_HOST ? (uintptr_t)side.host : side.device;
    uintptr_t start = base + (side.z * side.height + side.y) * side.pitch + side.x;
    *located = (copy_side){
        side.type, {start, box->WidthInBytes, box->Height, box->Depth, side.pitch, side.pitch * side.height}};
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    ENTER_DRIVER();
    box_side target = {pCopy->dstMemoryType, pCopy->dstHost,  pCopy->dstDevice, pCopy->dstArray,
                       pCopy->dstXInBytes,   pCopy->dstY,     pCopy->dstZ,      pCopy->dstLOD,
                       pCopy->dstPitch,      pCopy->dstHeight};
    box_side source = {pCopy->srcMemoryType, pCopy->srcHost,  pCopy->srcDevice, pCopy->srcArray,
                       pCopy->srcXInBytes,   pCopy->srcY,     pCopy->srcZ,      pCopy->srcLOD,
                       pCopy->srcPitch,      pCopy->srcHeight};
    copy_side to;
    copy_side from;
    CHECK(locate_box(pCopy, target, &to));
    CHECK(locate_box(pCopy, source, &from));
    return append_copy(hStream, "region", to, from);
}

static void run_memset(operation *work)
{
    const memset_command *set = (memset_command *)work;
    operand_fill(&work->to, &set->value, set->value_size);
}

static CUresult append_memset(CUstream handle, CUdeviceptr to, uint32_t value, size_t value_size,
                              size_t count)
{
    stream *queue;
    CHECK(find_stream(handle, &queue));
    if (to % value_size != 0 || count > SIZE_MAX / value_size)
        return CUDA_ERROR_INVALID_VALUE;
    memset_command *set = engine_new(sizeof *set);
    *set = (memset_command){{.work = {.run = run_memset, .name = "fill"}}, value, value_size};
    set->base.work.to = reach_device_memory(queue->base.owner, extent_of_range(to, count * value_size));
    stream_append(queue, &set->base, "main");
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    ENTER_DRIVER();
    return append_memset(hStream, dstDevice, uc, sizeof uc, N);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    ENTER_DRIVER();
    return append_memset(hStream, dstDevice, us, sizeof us, N);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    ENTER_DRIVER();
    return append_memset(hStream, dstDevice, ui, sizeof ui, N);
}
