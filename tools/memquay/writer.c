#include "writer.h"

#include "base/regular_file.h"
#include "checkpoint/format.h"
#include "replace.h"

#include <stdlib.h>
#include <unistd.h>

mqy_result writer_open(const char *path, writer *out)
{
    *out = (writer){.path = path, .descriptor = -1, .header = json_object()};
    if (!out->header)
        return FAIL_NO_MEMORY("a file");
    return replace_begin(path, &out->destination, &out->temporary, &out->descriptor);
}

void writer_close(writer *out)
{
    if (out->descriptor >= 0)
        close(out->descriptor);
    if (out->temporary)
        unlink(out->temporary);
    free(out->temporary);
    free(out->destination);
    json_decref(out->header);
}

mqy_result writer_declare_metadata(writer *out, const char *key, const char *value)
{
    if (!json_object_get(out->header, METADATA_KEY))
        json_object_set_new(out->header, METADATA_KEY, json_object());
    if (json_object_set_new(json_object_get(out->header, METADATA_KEY), key, json_string(value)) != 0)
        return FAIL_NO_MEMORY("the header");
    return MQY_OK;
}

mqy_result writer_declare_tensor(writer *out, const char *name, const char *type, const uint64_t *shape,
                                 size_t rank, uint64_t size)
{
    json_t *dimensions = json_array();
    for (size_t i = 0; i < rank; i++)
        json_array_append_new(dimensions, json_integer((json_int_t)shape[i]));
    bool whole = json_array_size(dimensions) == rank;
    json_int_t begin = (json_int_t)out->data_size;
    out->data_size += size;
    json_t *entry = json_pack("{ss so s[II]}", "dtype", type, "shape", dimensions, "data_offsets", begin,
                              (json_int_t)out->data_size);
    return json_object_set_new(out->header, name, entry) == 0 && whole ? MQY_OK
                                                                       : FAIL_NO_MEMORY("the header");
}

mqy_result writer_write(writer *out, const void *data, uint64_t size)
{
    TRY(regular_file_write(out->descriptor, out->path, out->written, size, data));
    out->written += size;
    return MQY_OK;
}

/* Spaces pad it, so that the data starts at a multiple of 8. */
static mqy_result write_padded(writer *out, const char *text)
{
    uint64_t length = strlen(text);
    uint64_t padded = round_up(length, 8);
    if (padded > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: its header would pass the format's limit of %" PRIu64 " bytes",
                    out->path, LARGEST_JSON);
    TRY(writer_write(out, &padded, sizeof padded));
    TRY(writer_write(out, text, length));
    return writer_write(out, "       ", padded - length);
}

mqy_result writer_write_header(writer *out)
{
    char *text = json_dumps(out->header, JSON_COMPACT);
    mqy_result result = text ? write_padded(out, text) : FAIL_NO_MEMORY("the header");
    free(text);
    return result;
}

mqy_result writer_sync(writer *out)
{
    return fsync(out->descriptor) == 0 ? MQY_OK : fail_errno(out->path, "write");
}

mqy_result writer_commit(writer *out)
{
    return replace_commit(out->destination, &out->temporary, out->descriptor);
}
