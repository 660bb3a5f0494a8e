/* The host memory that the product's libraries hold. It allocates nothing, since malloc calls it. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_INJECTION_LEDGER_H
#define MEMQUAY_CONFORMANCE_FAULTS_INJECTION_LEDGER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ledger_entry {
    char *start;
    size_t size;
    const void *caller;
} ledger_entry;

/* Forgets all entries. Until the first call, no code counts as the product's. */
void ledger_restart(void);
/* Whether the code is in one of Memquay's libraries or adapters, or in Jansson. */
bool ledger_is_product(const void *code);

void ledger_add_block(ledger_entry block);
/* Does nothing for a block that it does not have. */
void ledger_remove_block(const void *start);
void ledger_add_mapping(ledger_entry mapping);
/* The range is all of a mapping, or one of its ends. */
void ledger_remove_mapping(char *start, size_t size);

/* Finds a block or a mapping. Up to kept_count mappings of kept_size are passed over. */
bool ledger_find_any(size_t kept_size, size_t kept_count, ledger_entry *found);

#endif
