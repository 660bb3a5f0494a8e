/* The route for cached pages, where cores are few or the pages are read again: the device copies from them.
 */
#include "transfer/files/mapped_read.h"
#include "transfer/files/routes.h"

static mqy_result advance(void *transfer, uint64_t bytes)
{
    return file_transfer_advance(transfer, bytes);
}

mqy_result file_route_mapped(const file_job *job, file_part *parts, size_t count)
{
    file_transfer *transfer = job->transfer;
    const mqy_file_request *request = &transfer->request;
    mapped_read read = {transfer->pages,
                        job->port,
                        request->copy_engine,
                        request->descriptor,
                        request->path,
                        .pins = transfer->path.pins_pages,
                        .pins_cold = request->flags == MQY_FILE_ROUTE_MAPPED,
                        .keeps = transfer->path.keeps_pages,
                        .argument = transfer,
                        .advance = advance};
    return mapped_read_run(&read, parts, count);
}
