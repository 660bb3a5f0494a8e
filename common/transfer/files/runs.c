#include "transfer/files/runs.h"

#include "base/regular_file.h"
#include "base/settings.h"
#include "base/workers.h"
#include "kernels/convert_host.h"
#include "pool/host_memory.h"
#include "transfer/dtype.h"

#define LONGEST_RUN (2 * MIB)
#define DIRECT_READ_ALIGNMENT (4 * KIB)

/* Bytes that are adjacent both in the file and in memory. */
typedef struct run {
    uint64_t offset, size; /* in the file */
    char *memory;
    mqy_dtype file_type, memory_type;
} run;

typedef struct run_cursor {
    const mqy_file_segment *segment, *end;
    uint64_t done;      /* of that segment */
    uint64_t row_start; /* from its first byte in the file */
    uint64_t in_row;
} run_cursor;

/* A range of the file that one call moves. */
typedef struct window {
    uint64_t begin, end;
    size_t run_count;
    char *memory; /* if its runs need no conversion, and are one in memory too; else NULL */
} window;

/* Which runs are worth a second copy, to save a call. */
typedef struct merging {
    uint64_t longest_run, longest_gap, longest_window;
} merging;

typedef struct mover {
    file_transfer *transfer;
    int direct;
    run_cursor at;
} mover;

/* ---- Runs and windows ---- */

static bool next_run(run_cursor *at, run *next)
{
    const mqy_file_segment *segment = at->segment;
    if (segment == at->end)
        return false;
    uint64_t row = segment->row_size ? segment->row_size : segment->file_size;
    uint64_t size = min_u64(min_u64(row - at->in_row, segment->file_size - at->done), LONGEST_RUN);
    uint64_t in_memory = segment->file_type == segment->device_type
                             ? at->done
                             : dtype_converted_size(at->done, segment->file_type, segment->device_type);
    *next = (run){segment->file_offset + at->row_start + at->in_row, size,
                  (char *)segment->device.memory + segment->device.offset + in_memory, segment->file_type,
                  segment->device_type};
    at->done += size;
    at->in_row += size;
    if (at->done == segment->file_size) {
        *at = (run_cursor){.segment = segment + 1, .end = at->end};
    } else if (at->in_row == row) {
        at->row_start += segment->row_pitch;
        at->in_row = 0;
    }
    return true;
}

static merging merging_for(const mover *self)
{
    bool writes = self->transfer->writes;
    /* A disk's latency is worth far more bytes than a call is. A buffered window stays in the CPU's cache. */
    if (self->direct >= 0)
        return (merging){LONGEST_RUN, writes ? 0 : 32 * KIB, LONGEST_RUN};
    return (merging){LONGEST_MERGED_RUN, writes ? 0 : LONGEST_BUFFERED_GAP, 256 * KIB};
}

/* There is at least one run left. */
static window find_window(run_cursor at, merging limits)
{
    run next = {0};
    next_run(&at, &next);
    window found = {next.offset, next.offset + next.size, 1,
                    next.file_type == next.memory_type ? next.memory : NULL};
    bool all_are_short = next.size <= limits.longest_run;
    while (next_run(&at, &next)) {
        uint64_t end = max_u64(found.end, next.offset + next.size);
        all_are_short &= next.size <= limits.longest_run;
        bool continues = found.memory && next.file_type == next.memory_type && next.offset == found.end &&
                         next.memory == found.memory + (found.end - found.begin);
        bool is_near =
            all_are_short && next.offset >= found.begin && next.offset <= found.end + limits.longest_gap;
        if (!(continues || is_near) || end - found.begin > (continues ? LONGEST_RUN : limits.longest_window))
            break;
        found = (window){found.begin, end, found.run_count + 1, continues ? found.memory : NULL};
    }
    return found;
}

/* Moves the cursor past the window. With its bytes, as they are in the file, it copies the runs too. */
static void pass_window(mover *self, const window *range, char *bytes)
{
    run next;
    for (size_t i = 0; i < range->run_count && next_run(&self->at, &next); i++) {
        if (!bytes)
            continue;
        char *in_window = bytes + (next.offset - range->begin);
        bool writes = self->transfer->writes;
        if (next.file_type == next.memory_type)
            memcpy(writes ? in_window : next.memory, writes ? next.memory : in_window, next.size);
        else if (writes)
            convert_on_host(in_window, next.file_type, next.memory, next.memory_type,
                            dtype_converted_size(next.size, next.file_type, next.memory_type));
        else
            convert_on_host(next.memory, next.memory_type, in_window, next.file_type, next.size);
    }
}

/* ---- Calls ---- */

/* Every worker comes here for every row, so it writes only what is new. */
static void note_route(file_transfer *transfer, mqy_file_flags route)
{
    if (!(transfer->routes & route))
        transfer->routes |= route;
}

/* The calling worker's own memory for a window, aligned as that is in the file. O_DIRECT needs such
 * memory, and may be unable to reach what a driver has pinned. */
static mqy_result bounce_memory(const window *range, char **bytes)
{
    static char *of_worker[MOST_IO_THREADS];
    char **pages = &of_worker[workers_current()];
    if (!*pages)
        TRY(host_pages_map(LONGEST_RUN + 2 * LARGEST_BASE_PAGE, NULL, pages));
    *bytes = *pages + range->begin % DIRECT_WRITE_ALIGNMENT;
    return MQY_OK;
}

static mqy_result move_buffered(const mover *self, uint64_t offset, uint64_t size, char *bytes)
{
    const mqy_file_request *request = &self->transfer->request;
    return self->transfer->writes
               ? regular_file_write(request->descriptor, request->path, offset, size, bytes)
               : regular_file_read(request->descriptor, request->path, offset, size, bytes);
}

/* File systems and sandboxes that lack O_DIRECT say so in many ways. Only these are about the disk. */
static bool refuses_direct(int cause)
{
    return cause != EINTR && cause != EIO && cause != ENOSPC && cause != EDQUOT && cause != EFBIG;
}

/* Moves aligned bytes until all are done, the file ends, or O_DIRECT is refused. */
static mqy_result move_blocks(mover *self, uint64_t offset, uint64_t size, char *bytes, uint64_t *done)
{
    file_transfer *transfer = self->transfer;
    uint64_t alignment = transfer->writes ? DIRECT_WRITE_ALIGNMENT : DIRECT_READ_ALIGNMENT;
    for (*done = 0; *done < size && *done % alignment == 0;) {
        off_t at = (off_t)(offset + *done);
        ssize_t moved = transfer->writes ? SYSTEM_CALL(pwrite, self->direct, bytes + *done, size - *done, at)
                                         : SYSTEM_CALL(pread, self->direct, bytes + *done, size - *done, at);
        if (moved > 0) {
            *done += (uint64_t)moved;
            note_route(transfer, MQY_FILE_ROUTE_DIRECT);
        } else if (moved == 0) {
            break;
        } else if (refuses_direct(errno)) {
            file_refuse_direct(transfer->file);
            self->direct = -1;
            note_route(transfer, MQY_FILE_ROUTE_BUFFERED);
            break;
        } else if (errno != EINTR) {
            return fail_errno(transfer->request.path, transfer->writes ? "write" : "read");
        }
    }
    return MQY_OK;
}

/* It reads whole blocks, which the bounce memory has room for. */
static mqy_result read_direct(mover *self, const window *range, char *bytes)
{
    uint64_t lead = range->begin % DIRECT_READ_ALIGNMENT;
    uint64_t size = range->end - range->begin;
    uint64_t done;
    TRY(move_blocks(self, range->begin - lead, round_up(lead + size, DIRECT_READ_ALIGNMENT), bytes - lead,
                    &done));
    done = min_u64(done - min_u64(done, lead), size);
    return move_buffered(self, range->begin + done, size - done, bytes + done);
}

/* The page cache takes the parts of blocks, and so keeps their neighbours and the file's size right. */
static mqy_result write_direct(mover *self, const window *range, char *bytes)
{
    uint64_t size = range->end - range->begin;
    uint64_t head = min_u64(round_up(range->begin, DIRECT_WRITE_ALIGNMENT) - range->begin, size);
    uint64_t tail = (size - head) % DIRECT_WRITE_ALIGNMENT;
    uint64_t done;
    TRY(move_blocks(self, range->begin + head, size - head - tail, bytes + head, &done));
    TRY(move_buffered(self, range->begin, head, bytes));
    return move_buffered(self, range->begin + head + done, size - head - done, bytes + head + done);
}

static mqy_result move_window(mover *self, const window *range)
{
    bool writes = self->transfer->writes;
    if (self->direct < 0)
        note_route(self->transfer, MQY_FILE_ROUTE_BUFFERED);
    if (self->direct < 0 && range->memory) {
        pass_window(self, range, NULL);
        return move_buffered(self, range->begin, range->end - range->begin, range->memory);
    }
    char *bytes;
    TRY(bounce_memory(range, &bytes));
    if (writes)
        pass_window(self, range, bytes);
    if (self->direct < 0)
        TRY(move_buffered(self, range->begin, range->end - range->begin, bytes));
    else
        TRY((writes ? write_direct : read_direct)(self, range, bytes));
    if (!writes)
        pass_window(self, range, bytes);
    return MQY_OK;
}

mqy_result file_runs_move(file_transfer *transfer, int direct, const mqy_file_segment *segments, size_t count)
{
    mover self = {transfer, direct, {.segment = segments, .end = segments + count}};
    while (self.at.segment < self.at.end) {
        window range = find_window(self.at, merging_for(&self));
        TRY(move_window(&self, &range));
    }
    return MQY_OK;
}
