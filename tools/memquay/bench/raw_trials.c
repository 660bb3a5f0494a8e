/* The same work done on the raw driver, in the plain way. */
#include "trials.h"

#include "base/regular_file.h"
#include "output.h"

#include <memquay/checkpoint.h>

#include <stdlib.h>

#define LOOP_PIECE (16 * MIB)

static mqy_result spoil(const bench *self, char *device, uint64_t size)
{
    memset(self->pinned, 0x5a, min_u64(size, self->copy_size));
    for (uint64_t done = 0; done < size; done += self->copy_size)
        TRY(raw_upload(self->raw, device + done, self->pinned, min_u64(size - done, self->copy_size)));
    return MQY_OK;
}

static mqy_result compare(const bench *self, const char *device, uint64_t file_offset, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += self->copy_size) {
        uint64_t part = min_u64(size - done, self->copy_size);
        TRY(raw_download(self->raw, self->pinned, device + done, part));
        TRY(bench_compare(self, self->pinned, file_offset + done, part));
    }
    return MQY_OK;
}

static mqy_result upload_from(const bench *self, char *host, bool check, double *seconds)
{
    if (check)
        TRY(spoil(self, self->raw_memory, self->copy_size));
    if (check || host != self->pinned) /* the link runs beside most rows, and this takes longer than it */
        memcpy(host, self->mapped, self->copy_size);
    double start = seconds_now();
    TRY(raw_upload(self->raw, self->raw_memory, host, self->copy_size));
    *seconds = seconds_now() - start;
    return check ? compare(self, self->raw_memory, 0, self->copy_size) : MQY_OK;
}

static mqy_result download_to(const bench *self, char *host, bool check, double *seconds)
{
    if (check) {
        TRY(raw_upload(self->raw, self->raw_memory, self->mapped, self->copy_size));
        memset(host, 0x5a, self->copy_size);
    }
    double start = seconds_now();
    TRY(raw_download(self->raw, host, self->raw_memory, self->copy_size));
    *seconds = seconds_now() - start;
    return check ? bench_compare(self, host, 0, self->copy_size) : MQY_OK;
}

mqy_result trial_link_to_device(const bench *self, bool check, double *seconds)
{
    return upload_from(self, self->pinned, check, seconds);
}

mqy_result trial_link_to_host(const bench *self, bool check, double *seconds)
{
    return download_to(self, self->pinned, check, seconds);
}

mqy_result trial_link_both_ways(const bench *self, bool check, double *seconds)
{
    uint64_t half = self->copy_size / 2;
    if (check) {
        TRY(spoil(self, self->raw_memory, self->copy_size));
        TRY(raw_upload(self->raw, self->raw_memory + half, self->mapped + half, half));
        memcpy(self->pinned, self->mapped, half);
    }
    double start = seconds_now();
    TRY(self->raw->ordered->exchange(self->raw_memory, self->pinned, half));
    *seconds = seconds_now() - start;
    if (!check)
        return MQY_OK;
    TRY(bench_compare(self, self->pinned + half, half, half));
    return compare(self, self->raw_memory, 0, half);
}

mqy_result trial_raw_write(const bench *self, bool check, double *seconds)
{
    return upload_from(self, self->pageable, check, seconds);
}

mqy_result trial_raw_read(const bench *self, bool check, double *seconds)
{
    return download_to(self, self->pageable, check, seconds);
}

static mqy_result read_and_copy(const bench *self, int descriptor)
{
    uint64_t piece = min_u64(LOOP_PIECE, self->copy_size);
    for (uint64_t done = 0; done < self->file_row_size; done += piece) {
        uint64_t size = min_u64(self->file_row_size - done, piece);
        TRY(regular_file_read(descriptor, self->path, done, size, self->pinned));
        TRY(raw_upload(self->raw, self->raw_memory + done, self->pinned, size));
    }
    return MQY_OK;
}

mqy_result trial_raw_file(const bench *self, bool check, double *seconds)
{
    if (check)
        TRY(spoil(self, self->raw_memory, self->file_row_size));
    int descriptor;
    uint64_t size;
    TRY(regular_file_open(self->path, O_RDONLY, &descriptor, &size));
    double start = seconds_now();
    mqy_result result = read_and_copy(self, descriptor);
    *seconds = seconds_now() - start;
    close(descriptor);
    TRY(result);
    return check ? compare(self, self->raw_memory, 0, self->file_row_size) : MQY_OK;
}

static mqy_result copy_tensors(const bench *self, const mqy_checkpoint *listing, char **tensors, size_t count,
                               bool check, double *seconds)
{
    mqy_tensor_info info = {.struct_size = sizeof info};
    double start = seconds_now();
    for (size_t i = 0; i < count; i++) {
        TRY(mqy_checkpoint_tensor(listing, i, &info));
        TRY(self->raw->allocate(info.file_size, &tensors[i]));
        TRY(raw_upload(self->raw, tensors[i], self->mapped + info.file_offset, info.file_size));
    }
    *seconds = seconds_now() - start;
    for (size_t i = 0; i < count; i++) {
        TRY(mqy_checkpoint_tensor(listing, i, &info));
        if (check)
            TRY(compare(self, tensors[i], info.file_offset, info.file_size));
        TRY(spoil(self, tensors[i], info.file_size));
    }
    return MQY_OK;
}

/* In the baseline's favour, the header is already parsed and the file already mapped. */
mqy_result trial_raw_checkpoint(const bench *self, bool check, double *seconds)
{
    mqy_checkpoint *listing;
    TRY(mqy_checkpoint_open(NULL, self->path, &listing));
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    mqy_checkpoint_describe(listing, &info);
    char **tensors = calloc(info.tensor_count + 1, sizeof *tensors);
    mqy_result result = tensors ? copy_tensors(self, listing, tensors, info.tensor_count, check, seconds)
                                : FAIL_NO_MEMORY("the baseline");
    for (size_t i = 0; tensors && i < info.tensor_count; i++)
        self->raw->deallocate(tensors[i]);
    free(tensors);
    mqy_checkpoint_release(listing);
    return result;
}
