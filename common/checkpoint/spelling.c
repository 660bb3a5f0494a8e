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

static const char *in_form(const char *name, utf8proc_option_t form, spelling_room *room)
{
    const utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | form;
    const utf8proc_ssize_t capacity = COUNT_OF(room->characters) - 1;
    if (is_ascii(name))
        return name;
    utf8proc_ssize_t count =
        utf8proc_decompose((const uint8_t *)name, 0, room->characters, capacity, options);
    if (count < 0 || count > capacity || utf8proc_reencode(room->characters, count, options) < 0)
        return name;
    return (const char *)room->characters;
}

const char *spelling_normal(const char *name, spelling_room *room)
{
    return in_form(name, UTF8PROC_COMPOSE, room);
}

/* Joins the folder and its spelling of the name. The two usual forms are tried first, since a search of the
 * folder for each shard takes quadratic time. */
static mqy_result join_as_spelled(char path[PATH_MAX], const char *folder, const char *name)
{
    spelling_room rooms[2];
    const char *wanted = spelling_normal(name, &rooms[0]);
    const char *forms[] = {name, wanted, in_form(name, UTF8PROC_DECOMPOSE, &rooms[1])};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        TRY(path_join(path, folder, forms[i]));
        if (is_ascii(name) || path_exists(path))
            return MQY_OK;
    }
    listing names;
    TRY(path_join(path, folder, name));
    mqy_result result = listing_read(folder[0] ? folder : ".", &names);
    if (result != MQY_OK) /* then the open of the path says what is wrong */
        return result == MQY_ERROR_OUT_OF_MEMORY ? result : MQY_OK;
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
