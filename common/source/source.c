#include "source/source.h"

#include "base/sized_struct.h"
#include "source/producer.h"
#include "source/segment_list.h"

static mqy_result check_choice(const mqy_source *desc)
{
    if (!desc->segments && desc->segment_count > 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "a source has a segment_count of %zu, but segments is NULL",
                    desc->segment_count);
    int ways = !!desc->file + !!desc->segments + !!desc->produce + !!desc->produce_range;
    if (ways != 1 || (!desc->file && (desc->file_offset || desc->file_type || desc->buffer_type)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "a source has either a file, with its offset and types, or segments, or one function");
    return MQY_OK;
}

static mqy_result create(const mqy_source *desc, const object *context, uint64_t size, source **created)
{
    TRY(check_choice(desc));
    if (desc->produce || desc->produce_range)
        return producer_create(desc, size, created);
    return segment_list_create(desc, context, size, created);
}

mqy_result source_create(const char *what, const mqy_source *desc, const object *context, uint64_t size,
                         source **created)
{
    mqy_source ours;
    TRY(STRUCT_READ(mqy_source, &ours, desc));
    mqy_result result = create(&ours, context, size, created);
    return result == MQY_OK ? MQY_OK : FAIL(result, "%s: %s", what, mqy_last_error());
}

bool source_next_range(const source *self, uint64_t at, range_entry *found)
{
    uint64_t end = self->size;
    if (self->kind == SOURCE_FILES)
        segment_list_narrow((const segment_list *)self, &at, &end);
    *found = (range_entry){at, end, 1};
    return at < end;
}
