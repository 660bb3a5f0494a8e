#include "transfer/file.h"

#include "base/log.h"
#include "base/regular_file.h"
#include "base/sized_struct.h"
#include "queue/port.h"
#include "transfer/file_routes.h"

#include <memquay/file.h>

typedef struct counted_request {
    mqy_file_request request;
    mqy_file *file;
} counted_request;

static mqy_file *file_of(store *bytes)
{
    return (mqy_file *)((char *)bytes - offsetof(mqy_file, store));
}

static mqy_result read_store(store *bytes, uint64_t offset, uint64_t size, void *to)
{
    mqy_file *file = file_of(bytes);
    TRY(regular_file_read(file->descriptor, file->path, offset, size, to));
    file->bytes_read += size;
    return MQY_OK;
}

static void destroy_store(object *self)
{
    mqy_file *file = file_of((store *)self);
    close(file->descriptor);
    free(file);
}

static void file_destroy(object *self)
{
    mqy_file *file = (mqy_file *)self;
    object_release(file->owner);
    object_release(&file->store.object);
}

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened)
{
    static const int modes[] = {
        [MQY_FILE_READ] = O_RDONLY, [MQY_FILE_WRITE] = O_WRONLY, [MQY_FILE_READ | MQY_FILE_WRITE] = O_RDWR};
    mqy_file_flags access = flags & ~MQY_FILE_CREATE;
    if (access == 0 || access >= COUNT_OF(modes))
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "%s: the flags are 0x%x; give MQY_FILE_READ, MQY_FILE_WRITE or both, and MQY_FILE_CREATE at will",
            path, flags);
    mqy_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file)
        return FAIL_NO_MEMORY("a file");
    uint64_t size;
    int mode = modes[access] | (flags & MQY_FILE_CREATE ? O_CREAT : 0);
    mqy_result result = regular_file_open(path, mode, &file->descriptor, &size);
    if (result != MQY_OK) {
        free(file);
        return result;
    }
    object_init(&file->object, file_destroy);
    object_init(&file->store.object, destroy_store);
    file->store.read = read_store;
    file->owner = object_retain(owner);
    file->flags = flags;
    memcpy(file->path, path, strlen(path) + 1);
    *opened = file;
    return MQY_OK;
}

mqy_result file_check_readable(const mqy_file *file, const object *owner)
{
    if (file->owner != owner)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: was opened in another context", file->path);
    if (!(file->flags & MQY_FILE_READ))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: was opened without MQY_FILE_READ", file->path);
    return MQY_OK;
}

static mqy_result count_bytes(mqy_file_request *request, uint64_t bytes)
{
    ((counted_request *)request)->file->bytes_read += bytes;
    return MQY_OK;
}

static counted_request request_for(mqy_file *file, mqy_file_request request)
{
    request.struct_size = sizeof request;
    request.path = file->path;
    request.advance = count_bytes;
    request.route = "the adapter's own";
    request.descriptor = file->descriptor;
    return (counted_request){request, file};
}

static mqy_result note_route(const counted_request *counted)
{
    const mqy_file_request *request = &counted->request;
    counted->file->route = request->route;
    log_line(MQY_LOG_DEBUG, "%s: read %zu segment(s); route: %s", request->path, request->count,
             request->route);
    return MQY_OK;
}

mqy_result file_read_now(mqy_file *file, mqy_port *port, const mqy_file_request *request)
{
    counted_request counted = request_for(file, *request);
    TRY(PORT_CALL(file_read, port, &counted.request));
    return note_route(&counted);
}

mqy_result file_read_in_place(mqy_file *file, mqy_port *port, const mqy_file_segment *segments, size_t count)
{
    counted_request counted = request_for(file, (mqy_file_request){.segments = segments, .count = count});
    TRY(PROCESS_GUARD(file_route_in_place(port, &counted.request)));
    return note_route(&counted);
}

mqy_result mqy_file_describe(mqy_file *file, mqy_file_info *info)
{
    TRY(process_check());
    REQUIRE(file);
    REQUIRE(info);
    mqy_file_info ours = {.struct_size = sizeof ours, .bytes_read = file->bytes_read, .route = file->route};
    TRY(regular_file_size(file->descriptor, file->path, &ours.size));
    return STRUCT_WRITE(mqy_file_info, info, &ours);
}

void mqy_file_retain(mqy_file *file)
{
    object_retain((object *)file);
}

void mqy_file_release(mqy_file *file)
{
    object_release((object *)file);
}
