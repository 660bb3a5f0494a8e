#include "transfer/files/transfer.h"

#include "base/log.h"
#include "queue/command_trace.h"
#include "transfer/files/routes.h"
#include "transfer/staging.h"

#define WITH_EACH_WAY(ending)                                            \
    {                                                                    \
        "buffered" ending, "direct" ending, "buffered and direct" ending \
    }

mqy_result file_transfer_advance(file_transfer *self, uint64_t bytes)
{
    mqy_file *file = self->file;
    uint64_t repeated = self->repeated_bytes;
    while (repeated > 0 && !atomic_compare_exchange_weak(&self->repeated_bytes, &repeated,
                                                         repeated - min_u64(repeated, bytes)))
        continue;
    bytes -= min_u64(repeated, bytes);
    self->arrived_bytes += bytes;
    *(self->writes ? &file->bytes_written : &file->bytes_read) += bytes;
    if (self->is_cancelled || (!self->is_fetch && file->cancels != self->cancels))
        return FAIL(MQY_ERROR_CANCELLED, "%s: the %s was cancelled", file->path,
                    self->writes ? "write" : "read");
    return MQY_OK;
}

static mqy_result advance_request(mqy_file_request *request, uint64_t bytes)
{
    return file_transfer_advance(file_transfer_of(request), bytes);
}

void file_transfer_init(file_transfer *self, command *running, const watched_file *through, bool writes)
{
    mqy_file *file = through->file;
    *self = (file_transfer){{.struct_size = sizeof self->request,
                             .path = file->path,
                             .advance = advance_request,
                             .flags = file->flags & FILE_ROUTE_FLAGS},
                            file,
                            through->watch,
                            .writes = writes,
                            .command = running};
}

const char *file_route_name(mqy_file_flags routes, mqy_port *port)
{
    static const char *const in_place[] = WITH_EACH_WAY(", straight to memory");
    static const char *const pinned[] = WITH_EACH_WAY(", pinned slots");
    static const char *const pageable[] = WITH_EACH_WAY(", pageable slots");
    if (routes & MQY_FILE_ROUTE_DRIVER)
        return routes == MQY_FILE_ROUTE_DRIVER ? "driver, by its storage library"
                                               : "driver, for a part of it";
    if (routes & MQY_FILE_ROUTE_MAPPED)
        return routes == MQY_FILE_ROUTE_MAPPED ? "mapped, pinned file pages" : "mapped, for a part of it";
    size_t way = !(routes & MQY_FILE_ROUTE_DIRECT) ? 0 : routes & MQY_FILE_ROUTE_BUFFERED ? 2 : 1;
    return (!port ? in_place : staged_port_of(port)->pinning_failed ? pageable : pinned)[way];
}

static mqy_result note_route(const file_transfer *self)
{
    const mqy_file_request *request = &self->request;
    self->file->route = request->route;
    if (trace_is_on && launching_trace) {
        if (!launching_trace->route)
            trace_add_text(&launching_trace->arguments, "file", request->path);
        launching_trace->route = request->route;
        launching_trace->bytes = self->arrived_bytes;
    }
    log_line(MQY_LOG_DEBUG, "%s: %s %zu segment(s); route: %s", request->path,
             self->writes ? "wrote" : "read", request->count, request->route);
    return MQY_OK;
}

/* An adapter's slot is promised no rows to write. */
static mqy_result write_on_port(mqy_port *port, mqy_file_request *request)
{
    if (file_segments_have_rows(request->segments, request->count))
        return PROCESS_GUARD(file_route_choose(port, request));
    return PORT_CALL(file_write, port, request);
}

static mqy_result move_on_port(file_transfer *self, mqy_port *port)
{
    self->request.route = "the adapter's own";
    port_begin_range(port, self->writes ? "file write" : "file read",
                     file_segments_size(self->request.segments, self->request.count));
    mqy_result result =
        self->writes ? write_on_port(port, &self->request) : PORT_CALL(file_read, port, &self->request);
    port_end_range(port);
    return result;
}

static mqy_result do_held_request(file_transfer *self, mqy_port *port)
{
    mqy_file_request *request = &self->request;
    request->descriptor = self->file->descriptor;
    if (self->compares)
        return PROCESS_GUARD(file_route_choose(port, request));
    TRY(port ? move_on_port(self, port) : PROCESS_GUARD(file_route_choose(NULL, request)));
    if (self->watch && !self->writes)
        TRY(file_watch_check(self->watch, self->file, request->segments, request->count));
    return note_route(self);
}

mqy_result file_transfer_on_port(file_transfer *self, mqy_port *port)
{
    TRY(file_hold(self->file));
    mqy_result result = do_held_request(self, port);
    file_let_go(self->file);
    return result;
}

mqy_result file_transfer_on_host(file_transfer *self)
{
    return file_transfer_on_port(self, NULL);
}
