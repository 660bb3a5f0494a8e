#include "base/regular_file.h"
#include "checkpoint/model.h"

#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

mqy_result json_read_object(int descriptor, const char *path, uint64_t offset, uint64_t size,
                            const char *what, json_t **object)
{
    if (size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s has %" PRIu64 " bytes, and the limit is %" PRIu64, path,
                    what, size, LARGEST_JSON);
    char *text = calloc(size + 1, 1);
    if (!text)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: out of host memory for the %s", path, what);
    json_error_t error = {0};
    mqy_result result = regular_file_read(descriptor, path, offset, size, text);
    if (result == MQY_OK) {
        /* Editors put a mark at the start of a file. */
        size_t mark = offset == 0 && strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        *object = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    }
    free(text);
    TRY(result);
    if (!*object)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s is not valid JSON: %s, at its byte %d", path, what,
                    error.text, error.position);
    if (json_is_object(*object))
        return MQY_OK;
    json_decref(*object);
    *object = NULL;
    return FAIL(MQY_ERROR_FORMAT, "%s: the %s is not a JSON object", path, what);
}
