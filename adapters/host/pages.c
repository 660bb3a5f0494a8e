/* Reservations and pages. What is not mapped is inaccessible, so a program crashes where a GPU would fault.
 *
 * An ordinary page is private memory that mremap moves from place to place, so it needs no descriptor, and a
 * forked child has its own. An export moves its bytes into a sealed memfd, which nobody can write. */
#include "host.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Older C libraries lack these. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x10
#endif

/* Not F_SEAL_WRITE, under which older kernels refuse even a read-only shared mapping. */
#define PAGE_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE)

typedef struct host_page {
    /* A shared page always has its bytes here too. Another has them here between two mappings, or NULL. */
    void *home;
    bool is_shared, is_imported;
    int descriptor;              /* of its memfd, for later exports; or -1 */
    pthread_mutex_t export_lock; /* only exports can be at the same time */
} host_page;

/* With an address, this replaces what is there. */
static void *map_inaccessible(void *at, uint64_t size)
{
    return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1,
                0);
}

static mqy_result addresses_reserve(mqy_port *port, uint64_t size, void **memory)
{
    char *room =
        size <= SIZE_MAX - HOST_HUGE_PAGE ? map_inaccessible(NULL, size + HOST_HUGE_PAGE) : MAP_FAILED;
    if (room == MAP_FAILED) {
        host_services->set_error("host:%u has no room for %" PRIu64 " bytes of addresses", port->device_index,
                                 size);
        return MQY_ERROR_OUT_OF_MEMORY;
    }
    size_t lead = round_up((uintptr_t)room, HOST_HUGE_PAGE) - (uintptr_t)room;
    if (lead)
        munmap(room, lead);
    munmap(room + lead + size, HOST_HUGE_PAGE - lead);
    *memory = room + lead;
    return MQY_OK;
}

static mqy_result addresses_free(mqy_port *port, void *memory, uint64_t size)
{
    (void)port;
    munmap(memory, size);
    return MQY_OK;
}

static mqy_result new_page(host_page **page)
{
    *page = malloc(sizeof **page);
    if (!*page)
        return host_no_memory("a page");
    **page = (host_page){.descriptor = -1, .export_lock = PTHREAD_MUTEX_INITIALIZER};
    return MQY_OK;
}

static mqy_result page_create(mqy_port *port, uint64_t size, void **page)
{
    host_page *created;
    TRY(host_count_memory(port, size));
    mqy_result result = new_page(&created);
    if (result == MQY_OK)
        *page = created;
    else
        host_uncount_memory(size);
    return result;
}

bool host_page_is_imported(const void *page)
{
    return ((const host_page *)page)->is_imported;
}

static mqy_result page_destroy(mqy_port *port, void *page, uint64_t size)
{
    (void)port;
    host_page *self = page;
    if (self->home)
        munmap(self->home, size);
    if (self->descriptor >= 0)
        close(self->descriptor);
    if (!self->is_imported)
        host_uncount_memory(size);
    pthread_mutex_destroy(&self->export_lock);
    free(self);
    return MQY_OK;
}

static mqy_result fail_call(const mqy_port *port, const char *action, uint64_t size)
{
    int cause = errno;
    char text[128];
    host_services->set_error("host:%u cannot %s a page of %" PRIu64 " bytes: %s", port->device_index, action,
                             size, strerror_r(cause, text, sizeof text));
    return cause == ENOMEM || cause == ENOSPC ? MQY_ERROR_OUT_OF_MEMORY : MQY_ERROR_IO;
}

/* An old size of 0 leaves the first mapping as it is. Readers of the range see no gap. */
static bool map_again(void *home, const mqy_page_mapping *mapping)
{
    return mremap(home, 0, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED, host_address(mapping->at)) !=
           MAP_FAILED;
}

static mqy_result page_map(mqy_port *port, const mqy_page_mapping *mapping)
{
    host_page *page = mapping->page;
    char *at = host_address(mapping->at);
    uint64_t size = mapping->size;
    if (page->is_shared)
        return map_again(page->home, mapping) ? MQY_OK : fail_call(port, "map", size);
    bool has_moved =
        page->home && mremap(page->home, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, at) != MAP_FAILED;
    if (page->home && !has_moved)
        munmap(page->home, size);
    page->home = NULL;
    if ((!has_moved && map_inaccessible(at, size) == MAP_FAILED) ||
        mprotect(at, size, mapping->flags & MQY_PAGE_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE) != 0) {
        mqy_result failure = fail_call(port, "map", size);
        map_inaccessible(at, size);
        return failure;
    }
    madvise(at, size, MADV_HUGEPAGE);
    return MQY_OK;
}

static mqy_result page_unmap(mqy_port *port, const mqy_page_mapping *mapping)
{
    host_page *page = mapping->page;
    char *at = host_address(mapping->at);
    uint64_t size = mapping->size;
    if (!page->is_shared) {
        /* The page keeps its bytes, as a GPU's does. A plain move would leave a hole for another thread's
         * mmap to take. Where the kernel cannot do this, the next mapping has zeros, which is allowed. */
        void *home = mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
        page->home = home == MAP_FAILED ? NULL : home;
    }
    return map_inaccessible(at, size) != MAP_FAILED ? MQY_OK : fail_call(port, "unmap", size);
}

static bool write_whole(int file, const char *bytes, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t written = pwrite(file, bytes + done, size - done, (off_t)done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (uint64_t)written;
    }
    return true;
}

static mqy_result move_into_file(const mqy_port *port, const mqy_page_mapping *mapping, int file)
{
    host_page *page = mapping->page;
    uint64_t size = mapping->size;
    if (!write_whole(file, host_address(mapping->at), size) || fcntl(file, F_ADD_SEALS, PAGE_SEALS) != 0)
        return fail_call(port, "export", size);
    void *home = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (home == MAP_FAILED)
        return fail_call(port, "export", size);
    if (!map_again(home, mapping)) {
        mqy_result failure = fail_call(port, "export", size);
        munmap(home, size);
        return failure;
    }
    if (page->home)
        munmap(page->home, size);
    page->home = home;
    page->is_shared = true;
    return MQY_OK;
}

/* Pages leave the upper half of the process's descriptors alone. One that keeps none is copied into a new
 * file by its next export. */
static int spare_duplicate(int file)
{
    struct rlimit limit;
    int duplicate = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0 || (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)duplicate < limit.rlim_cur / 2))
        return duplicate;
    close(duplicate);
    return -1;
}

static mqy_result export_locked(const mqy_port *port, const mqy_page_mapping *mapping, int *descriptor)
{
    host_page *page = mapping->page;
    bool has_file = page->descriptor >= 0;
    int file = has_file ? fcntl(page->descriptor, F_DUPFD_CLOEXEC, 0)
                        : memfd_create("memquay-page", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0)
        return fail_call(port, "get a descriptor for", mapping->size);
    if (!has_file) {
        mqy_result result = move_into_file(port, mapping, file);
        if (result != MQY_OK) {
            close(file);
            return result;
        }
        page->descriptor = spare_duplicate(file);
    }
    *descriptor = file;
    return MQY_OK;
}

static mqy_result page_export(mqy_port *port, const mqy_page_mapping *mapping, int *descriptor)
{
    host_page *page = mapping->page;
    pthread_mutex_lock(&page->export_lock);
    mqy_result result = export_locked(port, mapping, descriptor);
    pthread_mutex_unlock(&page->export_lock);
    return result;
}

/* A file that can shrink, or that is of huge pages, could raise SIGBUS. The seals come first, since they are
 * what makes the size last. */
static bool is_page(int descriptor, uint64_t size)
{
    struct statfs system;
    struct stat status;
    int seals = fcntl(descriptor, F_GET_SEALS);
    return seals >= 0 && (seals & PAGE_SEALS) == PAGE_SEALS && fstatfs(descriptor, &system) == 0 &&
           system.f_type == TMPFS_MAGIC && fstat(descriptor, &status) == 0 &&
           (uint64_t)status.st_size == size && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

static mqy_result page_import(mqy_port *port, int descriptor, uint64_t size, void **page)
{
    if (!is_page(descriptor, size)) {
        host_services->set_error("the descriptor is not a host device's page of %" PRIu64 " bytes", size);
        return MQY_ERROR_FORMAT;
    }
    void *home = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (home == MAP_FAILED)
        return fail_call(port, "import", size);
    host_page *created;
    mqy_result result = new_page(&created);
    if (result != MQY_OK) {
        munmap(home, size);
        return result;
    }
    created->home = home;
    created->is_shared = true;
    created->is_imported = true;
    *page = created;
    return MQY_OK;
}

void host_attach_pages(mqy_adapter_table *table)
{
    table->addresses_reserve = addresses_reserve;
    table->addresses_free = addresses_free;
    table->page_create = page_create;
    table->page_destroy = page_destroy;
    table->page_map = page_map;
    table->page_unmap = page_unmap;
    table->page_export = page_export;
    table->page_import = page_import;
}
