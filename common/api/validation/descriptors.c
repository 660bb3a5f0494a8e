/* The validation layer's steps for descriptors that hold handles. */
#include "api/validation/call.h"
#include "base/sized_struct.h"
#include "queue/port.h"

#include <stdio.h>
#include <stdlib.h>

/* Copies a descriptor of any version into one of ours. It is false where there is nothing to check. */
#define READ(self, type, ours, theirs)       \
    ((theirs) && (self)->result == MQY_OK && \
     succeeds(self, STRUCT_READ(type, ours, theirs), ours, sizeof(type)))
#define READ_AT(self, type, ours, theirs, index) \
    ((self)->result == MQY_OK &&                 \
     succeeds(self, STRUCT_READ_AT(type, ours, theirs, index), ours, sizeof(type)))

static bool succeeds(checked_call *self, mqy_result result, void *copy, size_t size)
{
    self->result = result;
    memcpy(copy, &size, sizeof size);
    return result == MQY_OK;
}

static void *take_member(checked_call *self, const void *handle, handle_kind kind, const char *array,
                         size_t index)
{
    char argument[48];
    if (!handle)
        return NULL;
    snprintf(argument, sizeof argument, "%s[%zu]", array, index);
    return call_takes(self, handle, kind, argument);
}

static void *allocate_array(checked_call *self, const void *theirs, size_t count, size_t size)
{
    if (!theirs || count == 0 || self->result != MQY_OK)
        return NULL;
    self->array = calloc(count, size);
    if (!self->array)
        self->result = FAIL_NO_MEMORY("the validation layer");
    return self->array;
}

void call_takes_context_desc(checked_call *self, const mqy_context_desc *desc)
{
    mqy_context_desc ours;
    if (!READ(self, mqy_context_desc, &ours, desc) || !ours.devices || ours.device_count > MOST_DEVICES)
        return;
    for (size_t i = 0; i < ours.device_count; i++)
        take_member(self, ours.devices[i], HANDLE_DEVICE, "devices", i);
}

void call_takes_wrap_desc(checked_call *self, const mqy_wrap_desc *desc)
{
    mqy_wrap_desc ours;
    if (!READ(self, mqy_wrap_desc, &ours, desc))
        return;
    call_takes(self, ours.device, HANDLE_DEVICE, "its device");
    if (ours.name)
        self->name_given = ours.name;
}

static const mqy_source *take_source(checked_call *self, const mqy_source *source)
{
    if (!READ(self, mqy_source, &self->source, source))
        return NULL;
    self->source.file = call_takes(self, self->source.file, HANDLE_FILE, "its source");
    const mqy_source_segment *segments = self->source.segments;
    size_t count = self->source.segment_count;
    mqy_source_segment *ours = allocate_array(self, segments, count, sizeof *ours);
    for (size_t i = 0; ours && i < count && READ_AT(self, mqy_source_segment, &ours[i], segments, i); i++)
        ours[i].file = take_member(self, ours[i].file, HANDLE_FILE, "its source's segments", i);
    if (ours)
        self->source.segments = ours;
    return &self->source;
}

const void *call_takes_buffer_desc(checked_call *self, const void *desc)
{
    mqy_buffer_desc *ours = &self->desc.buffer;
    if (!READ(self, mqy_buffer_desc, ours, desc))
        return NULL;
    self->name_given = ours->name;
    ours->source = take_source(self, ours->source);
    return ours;
}

const void *call_takes_image_desc(checked_call *self, const void *desc)
{
    mqy_image_desc *ours = &self->desc.image;
    if (!READ(self, mqy_image_desc, ours, desc))
        return NULL;
    self->name_given = ours->name;
    ours->source = take_source(self, ours->source);
    return ours;
}

const mqy_view_desc *call_takes_views(checked_call *self, const mqy_view_desc *descs, size_t count)
{
    mqy_view_desc *ours = allocate_array(self, descs, count, sizeof *ours);
    for (size_t i = 0; ours && i < count && READ_AT(self, mqy_view_desc, &ours[i], descs, i); i++) {
        ours[i].buffer = take_member(self, ours[i].buffer, HANDLE_BUFFER, "descs", i);
        ours[i].image = take_member(self, ours[i].image, HANDLE_IMAGE, "descs", i);
    }
    return ours;
}

const mqy_segment *call_takes_segments(checked_call *self, const mqy_segment *segments, size_t count)
{
    mqy_segment *ours = allocate_array(self, segments, count, sizeof *ours);
    for (size_t i = 0; ours && i < count && READ_AT(self, mqy_segment, &ours[i], segments, i); i++)
        ours[i].buffer = take_member(self, ours[i].buffer, HANDLE_BUFFER, "segments", i);
    return ours;
}

const mqy_file_transfer_desc *call_takes_transfer(checked_call *self, const mqy_file_transfer_desc *desc)
{
    mqy_file_transfer_desc *ours = &self->desc.transfer;
    if (!READ(self, mqy_file_transfer_desc, ours, desc))
        return NULL;
    ours->segments = call_takes_segments(self, ours->segments, ours->count);
    return ours;
}
