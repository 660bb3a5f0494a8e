/* What a segment does, on plain arrays. None looks at its buffer or pointer. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_FILES_SEGMENT_REFERENCE_H
#define MEMQUAY_CONFORMANCE_SUITE_FILES_SEGMENT_REFERENCE_H

#include <memquay/file.h>

/* It stops at the file's end, and returns the file bytes that it has moved. */
uint64_t reference_read(uint8_t *memory, const uint8_t *file, uint64_t file_size, const mqy_segment *segment);
void reference_write(uint8_t *file, const uint8_t *memory, const mqy_segment *segment);
/* The offset behind its last byte in the file. */
uint64_t reference_end(const mqy_segment *segment);

#endif
