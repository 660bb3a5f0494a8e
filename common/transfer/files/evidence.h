/* Finding out whether a file's pages are cached. Where the system will not tell, they count as cached, since
 * that is by far the cheaper mistake. */
#ifndef MEMQUAY_TRANSFER_FILES_EVIDENCE_H
#define MEMQUAY_TRANSFER_FILES_EVIDENCE_H

#include "base/support.h"

typedef struct file_evidence {
    int descriptor;
    char *pages; /* a mapping that is never touched, or NULL */
    uint64_t begin, end;
} file_evidence;

/* For questions about that range of the file. */
file_evidence file_evidence_open(int descriptor, uint64_t begin, uint64_t end);
void file_evidence_close(const file_evidence *self);
/* It judges by one page of the range, and takes about a microsecond. */
bool file_evidence_is_cold(const file_evidence *self, uint64_t offset, uint64_t size);

#endif
