#include "cache/device_read.h"

#include "base/regular_file.h"
#include "base/settings.h"
#include "cache/cache_file.h"
#include "transfer/files/mapped_read.h"

typedef struct vetting {
    const cache_file *file;
    file_use use;
    uint64_t slot_size; /* whole blocks */
} vetting;

/* A spill file changes, and its pages would keep its room on the disk after it has gone. */
bool cache_suits_device(const move *work)
{
    if (!work->pieces || !work->from.is_store || !work->to.port || work->to.is_image ||
        !(work->to.port->flags & MQY_PORT_PINS_FILES) ||
        move_size(work) / work->piece_count < SMALLEST_MAPPED_RUN)
        return false;
    uint64_t route = setting_number(SETTING_FILE_ROUTE);
    const cache_file *file = cache_file_of(work->from.at.memory);
    return (route == FILE_ROUTE_AUTO || route == FILE_ROUTE_MAPPED) && file && file->key &&
           !file->has_had_trouble;
}

static mqy_result check_blocks(void *argument, uint64_t begin, uint64_t end, const mqy_slot *slot)
{
    const vetting *self = argument;
    begin -= CONTENTS_OFFSET;
    end = min_u64(round_up(end - CONTENTS_OFFSET, CHECKED_BLOCK), self->file->size);
    for (uint64_t at = begin - begin % CHECKED_BLOCK; at < end; at += self->slot_size)
        TRY(format_read_blocks(self->use.descriptor, self->use.path.text, self->file->checksums, at,
                               min_u64(end - at, self->slot_size), slot->host));
    return MQY_OK;
}

/* Without parts, it only counts them. */
static size_t cut_parts(const move *work, file_part *parts)
{
    size_t count = 0;
    for (uint64_t done = 0; done < move_size(work); count++) {
        move run = move_part(work, done, min_u64(done + MAPPED_PART_SIZE, move_size(work)));
        if (parts)
            parts[count].segment = (mqy_file_segment){run.to.at, CONTENTS_OFFSET + run.from.at.offset,
                                                      .file_size = move_size(&run)};
        done += move_size(&run);
    }
    return count;
}

static mqy_result load_parts(const move *work, mapped_read *read, bool *has_arrived)
{
    size_t count = cut_parts(work, NULL);
    file_part *parts = count > 0 ? calloc(count, sizeof *parts) : NULL;
    if (!parts)
        return MQY_OK;
    cut_parts(work, parts);
    mqy_result result = mapped_read_run(read, parts, count);
    *has_arrived = true;
    for (size_t i = 0; i < count; i++)
        *has_arrived &= parts[i].has_arrived;
    free(parts);
    return result;
}

mqy_result cache_load(const move *work, file_pages *pages, mqy_engine engine, bool *has_arrived)
{
    cache_file *file = cache_file_of(work->from.at.memory);
    mqy_port *port = work->to.port;
    vetting vet = {file, .slot_size = port->slot_size};
    *has_arrived = false;
    if (cache_file_open_for_use(file, false, &vet.use) != MQY_OK)
        return MQY_OK;
    mapped_read read = {pages,        port,          engine,           vet.use.descriptor, vet.use.path.text,
                        .pins = true, .keeps = true, .argument = &vet, .vet = check_blocks};
    mqy_result result = load_parts(work, &read, has_arrived);
    file_use_end_read(&vet.use);
    return result;
}
