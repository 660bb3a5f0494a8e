#include "handshake.h"

#include "adapter_names.h"
#include "adapter_support/slot_list.h"
#include "base/regular_file.h"
#include "base/text.h"

#include <dlfcn.h>
#include <link.h>

/* dlopen maps a file that was cut short without complaint, and the process then dies of SIGBUS. */
static mqy_result check_segments(int descriptor, const char *path, uint64_t size)
{
    ElfW(Ehdr) header;
    if (regular_file_read(descriptor, path, 0, sizeof header, &header) != MQY_OK ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(ElfW(Phdr)))
        return FAIL(MQY_ERROR_FORMAT, "%s: is not a shared object for this machine", path);
    for (size_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        uint64_t offset = header.e_phoff + i * sizeof segment;
        if (regular_file_read(descriptor, path, offset, sizeof segment, &segment) != MQY_OK ||
            segment.p_offset > size || segment.p_filesz > size - segment.p_offset)
            return FAIL(MQY_ERROR_FORMAT, "%s: is cut short at %" PRIu64 " bytes", path, size);
    }
    return MQY_OK;
}

static mqy_result check_file(const char *path)
{
    int descriptor;
    uint64_t size;
    TRY(regular_file_open(path, O_RDONLY, &descriptor, &size));
    mqy_result result = check_segments(descriptor, path, size);
    close(descriptor);
    return result;
}

static mqy_result check_description(const mqy_adapter *adapter)
{
    if (!adapter)
        return FAIL(MQY_ERROR_VERSION, "it does not offer adapter interface %d.%d", MQY_ADAPTER_MAJOR,
                    MQY_ADAPTER_MINOR);
    if (adapter->major != MQY_ADAPTER_MAJOR)
        return FAIL(MQY_ERROR_VERSION, "it has adapter interface %u.%u, but this library has %d.%d",
                    adapter->major, adapter->minor, MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR);
    if (!MQY_HAS_MEMBER(mqy_adapter, adapter, attach) || !adapter->attach || !adapter->name)
        return FAIL(MQY_ERROR_FORMAT, "its description lacks a name or an attach function");
    size_t length = strlen(adapter->name);
    if (length == 0 || length > LONGEST_ADAPTER_NAME ||
        strspn(adapter->name, ADAPTER_NAME_CHARACTERS) != length)
        return FAIL(MQY_ERROR_FORMAT, "its name \"%s\" is not 1 to %d of a-z, 0-9, _ and -", adapter->name,
                    LONGEST_ADAPTER_NAME);
    return MQY_OK;
}

/* dlopen gives its cause only as the end of a sentence. */
static mqy_result fail_dlopen(void)
{
    char text[128];
    mqy_set_last_error("%s", dlerror());
    if (text_ends_with(mqy_last_error(), strerror_r(ENOENT, text, sizeof text)))
        return MQY_ERROR_NOT_FOUND;
    bool lacks_memory = text_ends_with(mqy_last_error(), strerror_r(ENOMEM, text, sizeof text));
    return lacks_memory ? MQY_ERROR_OUT_OF_MEMORY : MQY_ERROR_FORMAT;
}

mqy_result handshake_open(const char *path, const mqy_adapter **adapter)
{
    TRY(check_file(path));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail_dlopen();
    void *symbol = dlsym(library, "mqy_adapter_entry");
    if (!symbol)
        return FAIL(MQY_ERROR_FORMAT, "%s: does not export mqy_adapter_entry", path);
    const mqy_adapter *(*entry)(uint32_t, uint32_t);
    memcpy(&entry, &symbol, sizeof entry);
    *adapter = entry(MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR);
    return check_description(*adapter);
}

mqy_result handshake_attach(const mqy_adapter *adapter, mqy_adapter_table *table,
                            const mqy_services *services)
{
    mqy_set_last_error("it gave no reason");
    TRY(adapter->attach(table, services));
#define CHECK_ENTRY(entry) \
    if (!table->entry)     \
        return FAIL(MQY_ERROR_FORMAT, "it left the slot %s empty", #entry);
    EACH_SLOT(CHECK_ENTRY)
#undef CHECK_ENTRY
    return MQY_OK;
}
