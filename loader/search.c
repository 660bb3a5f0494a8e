#include "search.h"

#include "adapter_names.h"
#include "base/home_path.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/support.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define ADAPTER_SEPARATORS ",:;"

enum {
    ITEM_SIZE = PATH_MAX + 1, /* an item that is cut to fit is still too long for a path */
    FILE_PATH_SIZE = 3 * PATH_MAX
};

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
static bool next_item(const char **list, const char *separators, char item[ITEM_SIZE])
{
    *list += strspn(*list, separators);
    size_t length = strcspn(*list, separators);
    snprintf(item, ITEM_SIZE, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

static mqy_result check_folders(const char *list)
{
    char folder[PATH_MAX];
    for (char item[ITEM_SIZE]; next_item(&list, ":", item);)
        TRY(home_path_expand(item, folder));
    return MQY_OK;
}

/* It passes over those that check_folders refuses. */
static bool next_folder(const char **list, char folder[PATH_MAX])
{
    for (char item[ITEM_SIZE]; next_item(list, ":", item);) {
        if (home_path_expand(item, folder) == MQY_OK)
            return true;
    }
    return false;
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
        mqy_result cause = fail_errno(folder, "search for adapters");
        if (cause == MQY_ERROR_OUT_OF_MEMORY)
            return cause;
        if (cause != MQY_ERROR_NOT_FOUND || log_wants(MQY_LOG_WARNING))
            log_always("warning", "%s", mqy_last_error());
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

/* Where no folder has it, path is the file that it would be beside the library. */
static bool find_file(const char *name, char path[FILE_PATH_SIZE])
{
    bool is_file_name = text_ends_with(name, ADAPTER_FILE_SUFFIX);
    const char *folders = setting_text(SETTING_ADAPTER_PATH);
    for (bool in_path = true; in_path;) {
        char folder[PATH_MAX];
        in_path = next_folder(&folders, folder);
        snprintf(path, FILE_PATH_SIZE, "%s/%s%s%s", in_path ? folder : library_folder,
                 is_file_name ? "" : ADAPTER_FILE_PREFIX, name, is_file_name ? "" : ADAPTER_FILE_SUFFIX);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static bool find_in_any_case(const char *word, char path[FILE_PATH_SIZE])
{
    char name[LONGEST_ADAPTER_NAME + 1] = "";
    for (size_t i = 0; word[i] && i < LONGEST_ADAPTER_NAME; i++)
        name[i] = (char)tolower((unsigned char)word[i]);
    return strspn(name, ADAPTER_NAME_CHARACTERS) == strlen(word) && find_file(name, path);
}

bool search_is_installed(const char *word)
{
    char path[FILE_PATH_SIZE];
    return find_in_any_case(word, path);
}

static mqy_result choose_by_name(const char *name, adapter_function *found)
{
    char path[FILE_PATH_SIZE];
    if (find_file(name, path) || find_in_any_case(name, path))
        return found(path);
    const char *known = adapter_name_known(name);
    if (known)
        find_file(known, path);
    else
        setting_refuse(SETTING_ADAPTERS, FAIL(MQY_ERROR_NOT_FOUND, "no adapter is named \"%.80s\". %s", name,
                                              adapter_name_advice(name).text));
    return found(path);
}

static mqy_result choose_by_path(const char *given, adapter_function *found)
{
    char path[PATH_MAX];
    mqy_result result = home_path_expand(given, path);
    if (result != MQY_OK) {
        setting_refuse(SETTING_ADAPTERS, result);
        return MQY_OK;
    }
    if (access(path, F_OK) != 0)
        setting_refuse(SETTING_ADAPTERS, fail_errno(path, "open"));
    return found(path);
}

static mqy_result search_chosen(const char *list, adapter_function *found)
{
    if (list[strspn(list, ADAPTER_SEPARATORS TEXT_SPACES)] == '\0')
        setting_refuse(SETTING_ADAPTERS, FAIL(MQY_ERROR_INVALID_ARGUMENT,
                                              "it names no adapter. Leave it empty to load all of them"));
    for (char item[ITEM_SIZE]; next_item(&list, ADAPTER_SEPARATORS, item);) {
        const char *adapter = text_trim(item, TEXT_SPACES);
        if (strchr(adapter, '/'))
            TRY(choose_by_path(adapter, found));
        else if (adapter[0] != '\0')
            TRY(choose_by_name(adapter, found));
    }
    return MQY_OK;
}

mqy_result search_adapters(adapter_function *found)
{
    const char *folders = setting_text(SETTING_ADAPTER_PATH);
    mqy_result checked = check_folders(folders);
    if (checked != MQY_OK)
        setting_refuse(SETTING_ADAPTER_PATH, checked);
    const char *chosen = setting_text(SETTING_ADAPTERS);
    if (chosen[0] != '\0')
        return search_chosen(chosen, found);
    for (char folder[PATH_MAX]; next_folder(&folders, folder);)
        TRY(search_folder(folder, found));
    return search_folder(library_folder, found);
}
