#include "search.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/support.h"
#include "base/text.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static char library_folder[PATH_MAX];

/* At load time, because the library's path may be relative and the program may change folder. */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info library;
    if (dladdr(library_folder, &library) && realpath(library.dli_fname, library_folder))
        *strrchr(library_folder, '/') = '\0';
    else
        library_folder[0] = '\0';
}

const char *search_library_folder(void)
{
    return library_folder;
}

/* Copies the list's next non-empty item, and moves *list past it. */
static bool next_item(const char **list, const char *separators, char item[PATH_MAX])
{
    *list += strspn(*list, separators);
    size_t length = strcspn(*list, separators);
    snprintf(item, PATH_MAX, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

static int is_adapter_file(const struct dirent *entry)
{
    return text_starts_with(entry->d_name, ADAPTER_FILE_PREFIX) &&
           text_ends_with(entry->d_name, ADAPTER_FILE_SUFFIX);
}

static mqy_result search_folder(const char *folder, adapter_function *found)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_adapter_file, alphasort);
    if (count < 0) {
        if (fail_errno(folder, "search for adapters") == MQY_ERROR_OUT_OF_MEMORY)
            return MQY_ERROR_OUT_OF_MEMORY;
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
        return MQY_OK;
    }
    mqy_result result = MQY_OK;
    for (int i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (result == MQY_OK)
            result = found(path);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static mqy_result search_by_name(const char *name, adapter_function *found)
{
    bool is_file_name = text_ends_with(name, ADAPTER_FILE_SUFFIX);
    const char *folders = setting_text(SETTING_ADAPTER_PATH);
    char folder[PATH_MAX];
    char path[3 * PATH_MAX];
    bool in_path;
    do {
        in_path = next_item(&folders, ":", folder);
        snprintf(path, sizeof path, "%s/%s%s%s", in_path ? folder : library_folder,
                 is_file_name ? "" : ADAPTER_FILE_PREFIX, name, is_file_name ? "" : ADAPTER_FILE_SUFFIX);
    } while (in_path && access(path, F_OK) != 0);
    return found(path);
}

mqy_result search_adapters(adapter_function *found)
{
    char item[PATH_MAX];
    const char *chosen = setting_text(SETTING_ADAPTERS);
    if (chosen[0] == '\0') {
        for (const char *folders = setting_text(SETTING_ADAPTER_PATH); next_item(&folders, ":", item);)
            TRY(search_folder(item, found));
        TRY(search_folder(library_folder, found));
    }
    while (next_item(&chosen, ",:;", item)) {
        const char *adapter = text_trim(item, " \t");
        if (strchr(adapter, '/'))
            TRY(found(adapter));
        else if (adapter[0] != '\0')
            TRY(search_by_name(adapter, found));
    }
    return MQY_OK;
}
