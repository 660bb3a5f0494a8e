#include "scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DROP_ATTEMPTS = 20,
    DROP_PAUSE_US = 10000
};

mqy_result scratch_create(const char *folder, scratch *file)
{
    snprintf(file->path, sizeof file->path, "%s/memquay-bench-disk-XXXXXX", folder);
    file->descriptor = mkostemp(file->path, O_CLOEXEC);
    if (file->descriptor < 0)
        return fail_errno(file->path, "create");
    /* This commits the removal of the previous file too, which a timed sync would else pay for. */
    return fsync(file->descriptor) == 0 ? MQY_OK : fail_errno(file->path, "sync");
}

void scratch_remove(scratch *file)
{
    if (file->descriptor < 0)
        return;
    unlink(file->path);
    close(file->descriptor);
}

static mqy_result count_cached_pages(const scratch *file, uint64_t size, uint64_t *count)
{
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, file->descriptor, 0);
    if (mapped == MAP_FAILED)
        return fail_errno(file->path, "map");
    uint64_t pages = divide_up(size, (uint64_t)getpagesize());
    unsigned char *states = calloc(pages, 1);
    bool known = states && mincore(mapped, size, states) == 0;
    mqy_result result = known ? MQY_OK : fail_errno(file->path, "find its cached pages");
    *count = 0;
    for (uint64_t i = 0; known && i < pages; i++)
        *count += states[i] & 1U;
    free(states);
    munmap(mapped, size);
    return result;
}

mqy_result scratch_make_cold(const scratch *file, uint64_t size)
{
    if (fsync(file->descriptor) != 0)
        return fail_errno(file->path, "sync");
    /* The kernel keeps pages that are still mapped, or still being read ahead. */
    for (int attempt = 0; attempt < DROP_ATTEMPTS; attempt++) {
        uint64_t cached = 0;
        posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_DONTNEED);
        TRY(count_cached_pages(file, size, &cached));
        if (cached == 0)
            return MQY_OK;
        usleep(DROP_PAUSE_US);
    }
    return FAIL(MQY_ERROR_UNSUPPORTED, "the file stays in the page cache; give a --folder on a disk");
}

mqy_result scratch_create_folder(const char *parent, char **path)
{
    char *folder;
    if (asprintf(&folder, "%s/memquay-bench-cache-XXXXXX", parent) < 0)
        return FAIL_NO_MEMORY("a path");
    if (!mkdtemp(folder)) {
        free(folder);
        return fail_errno(parent, "create a cache folder");
    }
    *path = folder;
    return MQY_OK;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void scratch_remove_folder(char *path)
{
    if (path)
        nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(path);
}
