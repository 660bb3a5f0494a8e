#include "writer.h"

#include "base/regular_file.h"
#include "base/text.h"
#include "checkpoint/format.h"
#include "replace.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

mqy_result writer_open(const char *path, writer *out)
{
    *out = (writer){.path = path, .descriptor = -1};
    return replace_begin(path, &out->temporary, &out->descriptor);
}

void writer_close(writer *out)
{
    if (out->descriptor >= 0)
        close(out->descriptor);
    if (out->temporary)
        unlink(out->temporary);
    free(out->temporary);
    free(out->header);
}

/* A json_dump_callback_t. The header is put together as text, since Jansson's dump of an object leaves out a
 * name for which there is no memory, and before 2.14 no name can hold a NUL. */
static int append_bytes(const char *bytes, size_t size, void *user)
{
    writer *out = user;
    if (out->header_capacity - out->header_size < size) {
        size_t capacity = 2 * out->header_size + size;
        char *moved = realloc(out->header, capacity);
        if (!moved)
            return -1;
        out->header = moved;
        out->header_capacity = capacity;
    }
    memcpy(out->header + out->header_size, bytes, size);
    out->header_size += size;
    return 0;
}

static mqy_result append(writer *out, const char *text)
{
    return append_bytes(text, strlen(text), out) == 0 ? MQY_OK : FAIL_NO_MEMORY("the header");
}

static mqy_result append_number(writer *out, const char *before, uint64_t number)
{
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64, before, number);
    return append(out, text);
}

static mqy_result append_string(writer *out, const char *text)
{
    char *bytes = malloc(strlen(text) + 1);
    size_t size = 0;
    while (bytes && *text) {
        bool is_nul = text_starts_with(text, NUL_IN_TEXT);
        bytes[size++] = (char)(is_nul ? '\0' : *text);
        text += is_nul ? strlen(NUL_IN_TEXT) : 1;
    }
    json_t *string = json_stringn(bytes, size);
    bool is_appended = string && json_dump_callback(string, append_bytes, out, JSON_ENCODE_ANY) == 0;
    json_decref(string);
    free(bytes);
    return is_appended ? MQY_OK : FAIL_NO_MEMORY("the header");
}

mqy_result writer_declare_metadata(writer *out, const char *key, const char *value)
{
    TRY(append(out, out->is_in_metadata ? "," : "{\"" METADATA_KEY "\":{"));
    out->is_in_metadata = true;
    TRY(append_string(out, key));
    TRY(append(out, ":"));
    return append_string(out, value);
}

mqy_result writer_declare_tensor(writer *out, const char *name, const char *type, const uint64_t *shape,
                                 size_t rank, uint64_t size)
{
    TRY(append(out, out->is_in_metadata ? "}," : out->header ? "," : "{"));
    out->is_in_metadata = false;
    TRY(append_string(out, name));
    TRY(append(out, ":{\"dtype\":"));
    TRY(append_string(out, type));
    TRY(append(out, ",\"shape\":["));
    for (size_t i = 0; i < rank; i++)
        TRY(append_number(out, i > 0 ? "," : "", shape[i]));
    TRY(append_number(out, "],\"data_offsets\":[", out->data_size));
    out->data_size += size;
    TRY(append_number(out, ",", out->data_size));
    return append(out, "]}");
}

mqy_result writer_write(writer *out, const void *data, uint64_t size)
{
    TRY(regular_file_write(out->descriptor, out->path, out->written, size, data));
    out->written += size;
    return MQY_OK;
}

mqy_result writer_write_header(writer *out)
{
    TRY(append(out, out->is_in_metadata ? "}}" : out->header ? "}" : "{}"));
    while (out->header_size % 8 != 0) /* so that the data is aligned */
        TRY(append(out, " "));
    uint64_t size = out->header_size;
    if (size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: its header would pass the format's limit of %" PRIu64 " bytes",
                    out->path, LARGEST_JSON);
    TRY(writer_write(out, &size, sizeof size));
    return writer_write(out, out->header, size);
}

mqy_result writer_sync(writer *out)
{
    return fsync(out->descriptor) == 0 ? MQY_OK : fail_errno(out->path, "write");
}

mqy_result writer_commit(writer *out)
{
    int descriptor = out->descriptor;
    out->descriptor = -1;
    return replace_commit(out->path, &out->temporary, descriptor);
}
