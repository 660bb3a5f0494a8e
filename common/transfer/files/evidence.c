#include "transfer/files/evidence.h"

#include "base/process.h"
#include "base/regular_file.h"

#include <sys/mman.h>
#include <sys/uio.h>

static uint64_t page_start(uint64_t offset)
{
    return offset - offset % (uint64_t)sysconf(_SC_PAGESIZE);
}

file_evidence file_evidence_open(int descriptor, uint64_t begin, uint64_t end)
{
    begin = page_start(begin);
    char *pages = SYSTEM_CALL(mmap, NULL, end - begin, PROT_READ, MAP_SHARED, descriptor, (off_t)begin);
    return (file_evidence){descriptor, pages == MAP_FAILED ? NULL : pages, begin, end};
}

void file_evidence_close(const file_evidence *self)
{
    if (self->pages)
        munmap(self->pages, self->end - self->begin);
}

/* A read that does not wait still brings its page in, so a fixed choice would mislead the next process. */
static uint64_t any_byte_of(uint64_t offset, uint64_t size)
{
    return offset + (process_now_ns() * UINT64_C(0x9e3779b97f4a7c15) >> 24) % size;
}

/* mincore has no side effect, but calls every page cached unless the user owns or may write the file. */
bool file_evidence_is_cold(const file_evidence *self, uint64_t offset, uint64_t size)
{
    uint64_t asked = any_byte_of(offset, size);
    unsigned char answer = 1;
    if (self->pages &&
        SYSTEM_CALL(mincore, self->pages + (page_start(asked) - self->begin), 1, &answer) == 0 &&
        !(answer & 1))
        return true;
    struct iovec one_byte = {&answer, 1};
    return SYSTEM_CALL(preadv2, self->descriptor, &one_byte, 1, (off_t)asked, RWF_NOWAIT) < 0 &&
           errno == EAGAIN;
}
