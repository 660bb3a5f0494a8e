/* An adapter's first device with a stream and a reservation, for calling its slots without the library. */
#ifndef MEMQUAY_CONFORMANCE_UNIT_PAGE_RIG_H
#define MEMQUAY_CONFORMANCE_UNIT_PAGE_RIG_H

#include "base/support.h"

#include <memquay/adapter.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define OK(call) expect((call), MQY_OK, __LINE__)
#define GIVES(result, call) expect((call), (result), __LINE__)
#define ON_RIG(test) cmocka_unit_test_setup_teardown(test, open_adapter, close_adapter)

enum {
    RESERVED_PAGES = 8
};

extern const char *adapter_path; /* the program sets it */
extern mqy_adapter_table table;  /* it has no defaults */
extern mqy_device_traits traits;
extern mqy_port port;
extern char error[512];
extern void *stream, *reservation;
extern uint64_t page_size;

int open_adapter(void **state);
int close_adapter(void **state);
void expect(mqy_result result, mqy_result wanted, int line);
void finish(void);
unsigned count_descriptors(void);

/* Offsets and indices are into the reservation. */
mqy_location at(uint64_t offset);
mqy_page_mapping mapping_of(void *page, uint64_t index, uint64_t flags);
mqy_page_mapping map_new(uint64_t index);
/* Unmaps it, and destroys its page. */
void drop(const mqy_page_mapping *mapping);

/* The caller frees them. */
uint8_t *numbered_bytes(uint64_t size, unsigned seed);
void write_numbered(uint64_t offset, uint64_t size, unsigned seed);
void expect_bytes(uint64_t offset, uint64_t size, const uint8_t *wanted);
void expect_numbered(uint64_t offset, uint64_t size, unsigned seed);

#endif
