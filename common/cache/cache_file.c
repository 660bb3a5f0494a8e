#include "cache/cache_file.h"

#include "base/regular_file.h"

/* ---- Opening ---- */

static mqy_result open_locked(cache_file *self, bool writes, file_use *use)
{
    use->descriptor = self->descriptor;
    use->must_close = self->descriptor < 0;
    if (use->must_close && !self->name.text[0])
        TRY(folder_new_name(self->folder, &self->name));
    entry_name shown = self->key ? folder_object_name(self->key) : self->name;
    folder_path_of(self->folder, shown.text, &use->path);
    if (!use->must_close)
        return MQY_OK;
    use->descriptor = SYSTEM_CALL(openat, self->folder->descriptor, self->name.text,
                                  (writes ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0666);
    return use->descriptor >= 0 ? MQY_OK : folder_fail(self->folder, self->name.text, "open");
}

mqy_result cache_file_open_for_use(cache_file *self, bool writes, file_use *use)
{
    latch_lock(&self->lock);
    mqy_result result = open_locked(self, writes, use);
    latch_unlock(&self->lock);
    return result;
}

mqy_result cache_file_end_use(file_use *use, mqy_result result)
{
    /* A network file system may tell only now that the disk is full. */
    if (use->must_close && close(use->descriptor) != 0 && errno != EINTR && result == MQY_OK)
        return fail_errno(use->path.text, "write");
    return result;
}

/* ---- Blocks ---- */

/* Whole blocks, or a part of one. */
typedef struct stretch {
    uint64_t offset, size;
    uint64_t block_offset, block_size; /* of the first block */
    bool is_whole;
} stretch;

static stretch first_stretch(const cache_file *self, uint64_t offset, uint64_t end)
{
    uint64_t block = offset - offset % CHECKED_BLOCK;
    uint64_t block_end = min_u64(block + CHECKED_BLOCK, self->size);
    bool is_whole = offset == block && end >= block_end;
    if (!is_whole)
        end = min_u64(end, block_end);
    else if (end < self->size)
        end -= end % CHECKED_BLOCK;
    return (stretch){offset, end - offset, block, block_end - block, is_whole};
}

static mqy_result read_blocks(const cache_file *self, const file_use *use, uint64_t offset, uint64_t size,
                              void *to)
{
    return format_read_blocks(use->descriptor, use->path.text, self->checksums, offset, size, to);
}

static mqy_result write_blocks(cache_file *self, const file_use *use, uint64_t offset, uint64_t size,
                               const char *from)
{
    mqy_result result =
        regular_file_write(use->descriptor, use->path.text, CONTENTS_OFFSET + offset, size, from);
    for (uint64_t done = 0; done < size; done += CHECKED_BLOCK) {
        uint64_t number = (offset + done) / CHECKED_BLOCK;
        self->is_written[number] = result == MQY_OK;
        self->checksums[number] =
            format_block_checksum(number, from + done, min_u64(size - done, CHECKED_BLOCK));
    }
    return result;
}

static mqy_result read_edge(const cache_file *self, const file_use *use, stretch part, char *block, void *to)
{
    TRY(read_blocks(self, use, part.block_offset, part.block_size, block));
    memcpy(to, block + (part.offset - part.block_offset), part.size);
    return MQY_OK;
}

static mqy_result check_damage_locked(const cache_file *self, const file_use *use, uint64_t offset,
                                      uint64_t size)
{
    range_entry found;
    if (!range_map_find(&self->damage, offset, offset + size, &found))
        return MQY_OK;
    return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: bytes [%" PRIu64 ", %" PRIu64 ") are gone", use->path.text,
                CONTENTS_OFFSET + found.begin, CONTENTS_OFFSET + found.end);
}

bool cache_file_find_damage(cache_file *self, uint64_t from, range_entry *found)
{
    if (!self->has_had_damage)
        return false;
    latch_lock(&self->edge_lock);
    bool has_any = range_map_find(&self->damage, from, self->size, found);
    latch_unlock(&self->edge_lock);
    found->begin = max_u64(found->begin, from);
    return has_any;
}

/* Or no part of the block could ever be written again, and its object would never leave memory. */
static void give_up_block(cache_file *self, stretch part)
{
    if (range_map_reserve(&self->damage, 1) != MQY_OK)
        return;
    range_map_assign(&self->damage, part.block_offset, part.block_offset + part.block_size, 1);
    self->has_had_damage = true;
    self->is_written[part.block_offset / CHECKED_BLOCK] = false;
}

static mqy_result check_blocks(cache_file *self, const file_use *use, char *block)
{
    mqy_result outcome = MQY_OK;
    for (uint64_t at = 0; at < self->size && (outcome == MQY_OK || outcome == MQY_ERROR_FORMAT);
         at += CHECKED_BLOCK) {
        stretch part = first_stretch(self, at, at + 1);
        latch_lock(&self->edge_lock);
        mqy_result result = read_blocks(self, use, part.block_offset, part.block_size, block);
        if (result == MQY_ERROR_FORMAT)
            give_up_block(self, part);
        latch_unlock(&self->edge_lock);
        outcome = result == MQY_OK ? outcome : result;
    }
    return outcome;
}

mqy_result cache_file_check_whole(cache_file *self, const file_use *use)
{
    latch_lock(&self->edge_lock);
    mqy_result result = check_damage_locked(self, use, 0, self->size);
    latch_unlock(&self->edge_lock);
    if (result != MQY_OK || !(self->has_spilled || self->flush_has_failed))
        return result;
    char *block = malloc(CHECKED_BLOCK);
    result = block ? check_blocks(self, use, block) : FAIL_NO_MEMORY("a block of a file");
    free(block);
    return result;
}

/* The block's other bytes may be valid nowhere else, so they must stay readable whatever happens. */
static mqy_result write_edge(cache_file *self, const file_use *use, stretch part, char *block,
                             const void *from)
{
    uint64_t number = part.block_offset / CHECKED_BLOCK;
    char *changed = block + (part.offset - part.block_offset);
    if (!self->is_written[number]) {
        memset(block, 0, part.block_size);
        memcpy(changed, from, part.size);
        return write_blocks(self, use, part.block_offset, part.block_size, block);
    }
    mqy_result result = read_blocks(self, use, part.block_offset, part.block_size, block);
    if (result == MQY_ERROR_FORMAT)
        give_up_block(self, part);
    TRY(result);
    uint64_t written = 0;
    result = regular_file_write_counted(use->descriptor, use->path.text, CONTENTS_OFFSET + part.offset,
                                        part.size, from, &written);
    memcpy(changed, from, written);
    self->checksums[number] = format_block_checksum(number, block, part.block_size);
    return result;
}

static mqy_result move_whole(cache_file *self, const file_use *use, stretch part, char *bytes, bool writes)
{
    return writes ? write_blocks(self, use, part.offset, part.size, bytes)
                  : read_blocks(self, use, part.offset, part.size, bytes);
}

static mqy_result move_edge(cache_file *self, const file_use *use, stretch part, char *bytes, bool writes)
{
    char *block = malloc(part.block_size);
    if (!block)
        return FAIL_NO_MEMORY("a block of a file");
    mqy_result result =
        writes ? write_edge(self, use, part, block, bytes) : read_edge(self, use, part, block, bytes);
    free(block);
    return result;
}

static mqy_result move_locked(cache_file *self, const file_use *use, stretch part, char *bytes, bool writes)
{
    bool repairs = writes && self->damage.count > 0;
    if (!writes)
        TRY(check_damage_locked(self, use, part.offset, part.size));
    if (repairs)
        TRY(range_map_reserve(&self->damage, 1));
    TRY((part.is_whole ? move_whole : move_edge)(self, use, part, bytes, writes));
    if (repairs)
        range_map_assign(&self->damage, part.offset, part.offset + part.size, 0);
    return MQY_OK;
}

/* A write only reads the bytes. */
static mqy_result move_stretch(cache_file *self, const file_use *use, stretch part, char *bytes, bool writes)
{
    if (part.is_whole && !self->has_had_damage) {
        mqy_result result = move_whole(self, use, part, bytes, writes);
        if (!self->has_had_damage)
            return result;
    }
    latch_lock(&self->edge_lock);
    mqy_result result = move_locked(self, use, part, bytes, writes);
    latch_unlock(&self->edge_lock);
    return result;
}

static mqy_result move_bytes(cache_file *self, uint64_t offset, uint64_t size, char *bytes, bool writes)
{
    file_use use;
    TRY(cache_file_open_for_use(self, writes, &use));
    mqy_result result = MQY_OK;
    for (uint64_t done = 0; result == MQY_OK && done < size;) {
        stretch part = first_stretch(self, offset + done, offset + size);
        result = move_stretch(self, &use, part, bytes + done, writes);
        done += part.size;
    }
    return cache_file_end_use(&use, result);
}

static mqy_result read_bytes(store *file, uint64_t offset, uint64_t size, void *to)
{
    return move_bytes((cache_file *)file, offset, size, to, false);
}

static mqy_result write_bytes(store *file, uint64_t offset, uint64_t size, const void *from)
{
    cache_file *self = (cache_file *)file;
    TRY(move_bytes(self, offset, size, (char *)from, true));
    self->folder->spilled_bytes += size;
    return MQY_OK;
}

/* ---- Its life ---- */

static void destroy_file(object *file)
{
    cache_file *self = (cache_file *)file;
    if (self->name.text[0])
        folder_delete_file(self->folder, self->name.text);
    if (self->descriptor >= 0)
        close(self->descriptor);
    range_map_clear(&self->damage);
    object_release(&self->folder->object);
    free(self);
}

mqy_result cache_file_create(cache_folder *folder, uint64_t size, cache_file **created)
{
    uint64_t blocks = divide_up(size, CHECKED_BLOCK);
    cache_file *self = calloc(1, sizeof *self + blocks * (sizeof(uint64_t) + sizeof(bool)));
    if (!self)
        return FAIL_NO_MEMORY("a file's checksums");
    object_init(&self->store.object, destroy_file);
    object_retain(&folder->object);
    self->store.read = read_bytes;
    self->store.write = write_bytes;
    self->folder = folder;
    self->size = size;
    self->checksums = (uint64_t *)(self + 1);
    self->is_written = (bool *)(self->checksums + blocks);
    self->descriptor = -1;
    *created = self;
    return MQY_OK;
}
