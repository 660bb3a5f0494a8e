#include "checkpoint/spelling.h"

#include "checkpoint/listing.h"

#include <stdio.h>
#include <utf8proc.h>

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

const char *spelling_normal(const char *name, spelling_room *room)
{
    const utf8proc_option_t to_nfc = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    const utf8proc_ssize_t capacity = COUNT_OF(room->characters) - 1;
    if (is_ascii(name))
        return name;
    utf8proc_ssize_t count = utf8proc_decompose((const uint8_t *)name, 0, room->characters, capacity, to_nfc);
    if (count < 0 || count > capacity || utf8proc_reencode(room->characters, count, to_nfc) < 0)
        return name;
    return (const char *)room->characters;
}

/* Joins the folder and its spelling of the name. */
static mqy_result join_as_spelled(char path[PATH_MAX], const char *folder, const char *name)
{
    listing names;
    TRY(path_join(path, folder, name));
    if (is_ascii(name) || path_exists(path))
        return MQY_OK;
    mqy_result result = listing_read(folder[0] ? folder : ".", &names);
    if (result != MQY_OK) /* then the open of the path says what is wrong */
        return result == MQY_ERROR_OUT_OF_MEMORY ? result : MQY_OK;
    spelling_room rooms[2];
    const char *wanted = spelling_normal(name, &rooms[0]);
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(spelling_normal(names.entries[i]->d_name, &rooms[1]), wanted) == 0) {
            result = path_join(path, folder, names.entries[i]->d_name);
            break;
        }
    }
    listing_free(&names);
    return result;
}

mqy_result spelling_find_path(char path[PATH_MAX])
{
    if (is_ascii(path) || path_exists(path))
        return MQY_OK;
    char given[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(given, sizeof given, "%s", path);
    path[path[0] == '/'] = '\0';
    char *rest;
    for (const char *name = strtok_r(given, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        snprintf(folder, sizeof folder, "%s", path);
        TRY(join_as_spelled(path, folder, name));
    }
    return MQY_OK;
}
