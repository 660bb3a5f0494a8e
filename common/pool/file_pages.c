#include "pool/file_pages.h"

#include "base/machine.h"
#include "base/regular_file.h"
#include "pool/reclaim.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* A look at the machine's memory reads several files. */
#define ALLOWANCE_LASTS_NS UINT64_C(100000000)
/* Of an entry in /proc/self/pagemap: the page is there, or the kernel is trying to move it. */
#define PAGE_IS_MAPPED (UINT64_C(3) << 62)

enum {
    MOST_RANGES = 16384, /* a quarter of the mappings that Linux usually allows a process */
    ALLOWANCE_SHARES = 4 /* other processes may be looking at the same memory */
};

struct pinned_file {
    file_pages *owner;
    mqy_port *port;
    struct stat status; /* its mappings keep the inode's number from being reused */
    range_map ranges;   /* of pinned_range */
    unsigned users;
    bool is_kept;
    atomic_bool heeds_inode, is_stale;
    LIST_ENTRY(pinned_file) link;
};

static atomic_uint range_count;

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t lead_of(const pinned_range *range)
{
    return range->begin % page_size();
}

static uint64_t mapped_size(const pinned_range *range)
{
    return round_up(lead_of(range) + range->end - range->begin, page_size());
}

/* ---- The account ---- */

/* They take none of the pool's slack. Of a limit that nobody has chosen, they leave half to spills. */
static bool fits_limit(const pool *account, uint64_t more)
{
    assert_held(&account->lock);
    return pool_counted_bytes(account) + more <= account->limit &&
           (account->limit_is_set || account->counts.file_bytes + more <= account->limit / 2);
}

static bool machine_allows(file_pages *self, uint64_t size, bool takes)
{
    uint64_t now_ns = process_now_ns();
    latch_lock(&self->lock);
    if (self->allowance_ns == 0 || now_ns > self->allowance_ns + ALLOWANCE_LASTS_NS) {
        self->allowance = machine_memory_pinnable() / ALLOWANCE_SHARES;
        self->allowance_ns = now_ns;
    }
    bool allows = self->allowance >= size;
    self->allowance -= allows && takes ? size : 0;
    latch_unlock(&self->lock);
    return allows;
}

static bool limit_allows(pool *account, uint64_t size, bool takes)
{
    latch_lock(&account->lock);
    bool allows = account->waiters == 0 && range_count < MOST_RANGES && fits_limit(account, size);
    if (allows && takes) {
        account->counts.file_bytes += size;
        range_count++;
    }
    latch_unlock(&account->lock);
    return allows;
}

bool file_pages_have_room(file_pages *self, uint64_t size)
{
    return limit_allows(self->pool, size, false) && machine_allows(self, size, false);
}

static void forget_range(pool *account, pinned_range *range)
{
    latch_lock(&account->lock);
    account->counts.file_bytes -= mapped_size(range);
    account->returns++;
    latch_unlock(&account->lock);
    range_count--;
    free(range);
}

/* ---- Files ---- */

static void destroy_file(pinned_file *self)
{
    for (range_entry at = {0}; range_map_find(&self->ranges, at.end, UINT64_MAX, &at);) {
        pinned_range *range = (pinned_range *)(uintptr_t)at.value;
        char *start = range->address - lead_of(range);
        /* Once exit has begun, the device may still be reading them. */
        if (PORT_CALL(unpin, self->port, start, range->pin) == MQY_OK || process_is_usable())
            munmap(start, mapped_size(range));
        forget_range(self->owner->pool, range);
    }
    range_map_clear(&self->ranges);
    free(self);
}

static bool times_differ(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec || a.tv_nsec != b.tv_nsec;
}

bool pinned_file_matches(pinned_file *self, const struct stat *status)
{
    const struct stat *known = &self->status;
    if (status->st_size != known->st_size || times_differ(status->st_mtim, known->st_mtim) ||
        (self->heeds_inode && times_differ(status->st_ctim, known->st_ctim)))
        self->is_stale = true;
    return !self->is_stale;
}

void pinned_file_heed_inode(pinned_file *self)
{
    self->heeds_inode = true;
}

void pinned_file_make_stale(pinned_file *self)
{
    self->is_stale = true;
}

/* A file that has changed gets no successor before a trim, or each change would cost its size again. */
pinned_file *pinned_file_open(file_pages *pages, mqy_port *port, const struct stat *status, bool creates)
{
    struct pinned_files *bucket = &pages->files[status->st_ino % COUNT_OF(pages->files)];
    latch_lock(&pages->lock);
    pinned_file *self = LIST_FIRST(bucket);
    while (self && (self->port != port || self->status.st_dev != status->st_dev ||
                    self->status.st_ino != status->st_ino))
        self = LIST_NEXT(self, link);
    if (!self && creates && (self = malloc(sizeof *self))) {
        *self = (pinned_file){pages, port, .status = *status};
        LIST_INSERT_HEAD(bucket, self, link);
    }
    if (self)
        self->users++;
    latch_unlock(&pages->lock);
    if (!self || pinned_file_matches(self, status))
        return self;
    pinned_file_close(self, false);
    return NULL;
}

void pinned_file_close(pinned_file *self, bool keeps)
{
    file_pages *pages = self->owner;
    latch_lock(&pages->lock);
    self->is_kept |= keeps;
    bool stays = (self->port->flags & MQY_PORT_UNPIN_WAITS) || (self->is_kept && !self->is_stale);
    bool goes = --self->users == 0 && (!stays || self->ranges.count == 0);
    if (goes)
        LIST_REMOVE(self, link);
    latch_unlock(&pages->lock);
    if (goes)
        destroy_file(self);
}

bool file_pages_include(file_pages *self, mqy_port *port, int descriptor)
{
    struct stat status;
    if (pool_describe(self->pool).file_bytes == 0 || regular_file_status(descriptor, "", &status) != MQY_OK)
        return false;
    pinned_file *file = pinned_file_open(self, port, &status, false);
    if (file)
        pinned_file_close(file, false);
    return file != NULL;
}

static bool keeps_too_much(pool *account, uint64_t keep_bytes)
{
    latch_lock(&account->lock);
    bool is_too_much =
        pool_cached_bytes(account) + account->counts.file_bytes > keep_bytes || !fits_limit(account, 0);
    latch_unlock(&account->lock);
    return is_too_much;
}

static bool is_stale(const pinned_file *file)
{
    return file->is_stale;
}

static bool goes_without_wait(const pinned_file *file)
{
    return !(file->port->flags & MQY_PORT_UNPIN_WAITS);
}

/* Without suits, any. */
static pinned_file *take_idle(file_pages *self, struct pinned_files *bucket,
                              bool (*suits)(const pinned_file *))
{
    latch_lock(&self->lock);
    pinned_file *file = LIST_FIRST(bucket);
    while (file && (file->users > 0 || (suits && !suits(file))))
        file = LIST_NEXT(file, link);
    if (file)
        LIST_REMOVE(file, link);
    self->allowance_ns = 0;
    latch_unlock(&self->lock);
    return file;
}

static void destroy_idle(file_pages *self, bool (*suits)(const pinned_file *))
{
    for (size_t i = 0; i < COUNT_OF(self->files); i++) {
        for (pinned_file *file; (file = take_idle(self, &self->files[i], suits));)
            destroy_file(file);
    }
}

void file_pages_shed(file_pages *self)
{
    destroy_idle(self, goes_without_wait);
}

void file_pages_trim(file_pages *self, uint64_t keep_bytes)
{
    destroy_idle(self, is_stale);
    pinned_file *file;
    for (size_t i = 0; i < COUNT_OF(self->files); i++) {
        while (keeps_too_much(self->pool, keep_bytes) && (file = take_idle(self, &self->files[i], NULL)))
            destroy_file(file);
    }
}

/* ---- Ranges ---- */

pinned_range *pinned_file_find(pinned_file *self, uint64_t begin, uint64_t *end)
{
    latch_lock(&self->owner->lock);
    range_entry found = range_map_stretch(&self->ranges, begin, *end);
    pinned_range *range = (pinned_range *)(uintptr_t)found.value;
    if (range && !range->address)
        range = NULL;
    latch_unlock(&self->owner->lock);
    *end = found.end;
    return range;
}

static bool enter_range(pinned_file *self, const pinned_range *range)
{
    latch_lock(&self->owner->lock);
    bool enters = !range_map_find(&self->ranges, range->begin, range->end, &(range_entry){0}) &&
                  range_map_reserve(&self->ranges, 1) == MQY_OK;
    if (enters)
        range_map_assign(&self->ranges, range->begin, range->end, (uintptr_t)range);
    latch_unlock(&self->owner->lock);
    return enters;
}

static void erase_range(pinned_file *self, const pinned_range *range)
{
    latch_lock(&self->owner->lock);
    range_map_assign(&self->ranges, range->begin, range->end, 0);
    latch_unlock(&self->owner->lock);
}

static mqy_result populate_and_pin(mqy_port *port, const char *path, pinned_range *range, char *start)
{
    if (SYSTEM_CALL(madvise, start, mapped_size(range), MADV_POPULATE_READ) != 0)
        return fail_errno(path, "read its mapped pages");
    /* A child would keep the file too. From now on the mapping also differs from a new neighbour, and so is
     * not merged with it, and filled in by its faults. */
    madvise(start, mapped_size(range), MADV_DONTFORK);
    mqy_result result = PORT_CALL(pin_file, port, start, mapped_size(range), &range->pin);
    if (result != MQY_OK || !range->pin)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the driver did not pin its pages: %s",
                    result != MQY_OK ? mqy_last_error() : "it gave no reason");
    range->address = start + lead_of(range);
    return MQY_OK;
}

static mqy_result map_and_pin(pinned_file *self, int descriptor, const char *path, pinned_range *range)
{
    char *start = SYSTEM_CALL(mmap, NULL, mapped_size(range), PROT_READ, MAP_SHARED, descriptor,
                              (off_t)(range->begin - lead_of(range)));
    mqy_result result =
        start == MAP_FAILED ? fail_errno(path, "map") : populate_and_pin(self->port, path, range, start);
    if (result == MQY_OK)
        return MQY_OK;
    if (start != MAP_FAILED)
        munmap(start, mapped_size(range));
    erase_range(self, range);
    return result;
}

mqy_result pinned_file_pin(pinned_file *self, int descriptor, const char *path, uint64_t begin, uint64_t end,
                           pinned_range **pinned)
{
    pinned_range *range = malloc(sizeof *range);
    if (!range)
        return FAIL_NO_MEMORY("a file's pinned pages");
    *range = (pinned_range){begin, .end = end};
    if (!machine_allows(self->owner, mapped_size(range), true) ||
        !limit_allows(self->owner->pool, mapped_size(range), true)) {
        free(range);
        return MQY_NOT_READY;
    }
    mqy_result result = enter_range(self, range) ? map_and_pin(self, descriptor, path, range) : MQY_NOT_READY;
    if (result == MQY_OK)
        *pinned = range;
    else
        forget_range(self->owner->pool, range);
    return result;
}

/* ---- Pages that a file has lost ---- */

int page_table_open(void)
{
    return open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

/* A write through the page cache changes the pinned pages themselves. But a truncation, a punched hole or a
 * direct write takes them out of the file, whose time need not show that. The kernel then also takes them out
 * of our mapping, where nothing brings their successors in. */
bool pinned_file_has(pinned_file *self, int page_table, const char *address, uint64_t size)
{
    uint64_t entries[2048];
    uint64_t end = divide_up((uintptr_t)address + size, page_size());
    for (uint64_t page = (uintptr_t)address / page_size(); page < end && !self->is_stale;) {
        size_t count = min_u64(end - page, COUNT_OF(entries));
        if (pread(page_table, entries, count * sizeof *entries, (off_t)(page * sizeof *entries)) !=
            (ssize_t)(count * sizeof *entries))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!(entries[i] & PAGE_IS_MAPPED))
                self->is_stale = true;
        }
        page += count;
    }
    return !self->is_stale;
}
