#include "ledger.h"

#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ENTRIES = 16384,
    MOST_MODULES = 256
};

typedef struct entry_list {
    ledger_entry entries[MOST_ENTRIES];
    size_t count;
} entry_list;

typedef struct module {
    uintptr_t begin, end;
    bool is_product;
} module;

/* Not a mutex, which a sanitizer would take for the program's own ordering. */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;
static atomic_bool has_started;
static entry_list blocks, mappings;
static module modules[MOST_MODULES];
static atomic_size_t module_count;

static void lock(void)
{
    while (atomic_flag_test_and_set(&is_locked))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear(&is_locked);
}

void ledger_restart(void)
{
    lock();
    blocks.count = 0;
    mappings.count = 0;
    unlock();
    has_started = true;
}

/* ---- Whose code it is ---- */

/* The module arrives with the code's address as its beginning. */
static int match_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    module *wanted = argument;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t begin = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || wanted->begin - begin >= segment->p_memsz)
            continue;
        const char *name = basename(info->dlpi_name);
        *wanted = (module){begin, begin + segment->p_memsz,
                           strstr(name, "libmemquay") == name || strstr(name, "libjansson") == name};
        return 1;
    }
    return 0;
}

bool ledger_is_product(const void *code)
{
    if (!has_started)
        return false;
    for (size_t i = 0; i < module_count; i++) {
        if ((uintptr_t)code >= modules[i].begin && (uintptr_t)code < modules[i].end)
            return modules[i].is_product;
    }
    module found = {.begin = (uintptr_t)code};
    if (!dl_iterate_phdr(match_module, &found))
        return false;
    lock();
    if (module_count < MOST_MODULES) {
        modules[module_count] = found;
        module_count++;
    }
    unlock();
    return found.is_product;
}

/* ---- Entries ---- */

static void add(entry_list *list, ledger_entry added)
{
    lock();
    if (list->count == MOST_ENTRIES)
        abort();
    list->entries[list->count++] = added;
    unlock();
}

void ledger_add_block(ledger_entry block)
{
    add(&blocks, block);
}

void ledger_remove_block(const void *start)
{
    if (!start || !has_started)
        return;
    lock();
    for (size_t i = blocks.count; i-- > 0;) {
        if (blocks.entries[i].start == start) {
            blocks.entries[i] = blocks.entries[--blocks.count];
            break;
        }
    }
    unlock();
}

void ledger_add_mapping(ledger_entry mapping)
{
    add(&mappings, mapping);
}

void ledger_remove_mapping(char *start, size_t size)
{
    lock();
    for (size_t i = mappings.count; i-- > 0;) {
        ledger_entry *mapping = &mappings.entries[i];
        if (mapping->start != start && mapping->start + mapping->size != start + size)
            continue;
        if (mapping->start == start)
            mapping->start += size;
        mapping->size -= size;
        if (mapping->size == 0)
            *mapping = mappings.entries[--mappings.count];
    }
    unlock();
}

bool ledger_find_any(size_t kept_size, size_t kept_count, ledger_entry *found)
{
    lock();
    const ledger_entry *any = blocks.count > 0 ? blocks.entries : NULL;
    for (size_t i = 0; !any && i < mappings.count; i++) {
        if (mappings.entries[i].size == kept_size && kept_count > 0)
            kept_count--;
        else
            any = &mappings.entries[i];
    }
    if (any)
        *found = *any;
    unlock();
    return any != NULL;
}
