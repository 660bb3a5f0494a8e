#include "cache/cache_file.h"

#include "base/regular_file.h"

/* ---- Opening ---- */

static mqy_result open_locked(cache_file *self, bool writes, file_use *use)
{
    assert_held(&self->lock);
    use->descriptor = self->descriptor;
    use->must_close = false;
    if (use->descriptor < 0 && !self->name.text[0])
        TRY(folder_new_name(self->folder, &self->name));
    if (use->descriptor < 0 &&
        !folder_open_file(self->folder, self->name.text, writes ? O_RDWR | O_CREAT : O_RDONLY, use))
        return folder_fail(self->folder, self->name.text, "open");
    if (self->key)
        folder_path_of(self->folder, folder_object_name(self->key).text, &use->path);
    return MQY_OK;
}

mqy_result cache_file_open_for_use(cache_file *self, bool writes, file_use *use)
{
    latch_lock(&self->lock);
    mqy_result result = open_locked(self, writes, use);
    latch_unlock(&self->lock);
    return result;
}

mqy_result cache_file_end_write(cache_file *self, const file_use *use, mqy_result result)
{
    /* A network file system may tell only now that the disk is full. */
    if (!use->must_close || SYSTEM_CALL(close, use->descriptor) == 0)
        return result;
    cache_file_doubt(self);
    return result == MQY_OK ? fail_errno(use->path.text, "write") : result;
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

/* Where one block is bad there may be more, of which memory still has a copy. */
static mqy_result read_blocks(cache_file *self, const file_use *use, uint64_t offset, uint64_t size, void *to)
{
    mqy_result result =
        format_read_blocks(use->descriptor, use->path.text, self->checksums, offset, size, to);
    if (result != MQY_OK && !self->key)
        cache_file_doubt(self);
    return result;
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

static mqy_result read_edge(cache_file *self, const file_use *use, stretch part, char *block, void *to)
{
    TRY(read_blocks(self, use, part.block_offset, part.block_size, block));
    memcpy(to, block + (part.offset - part.block_offset), part.size);
    return MQY_OK;
}

bool cache_file_find_damage(cache_file *self, uint64_t from, range_entry *found)
{
    if (!self->has_had_trouble)
        return false;
    latch_lock(&self->damage_lock);
    bool has_any = range_map_find(&self->damage, from, self->size, found);
    latch_unlock(&self->damage_lock);
    found->begin = max_u64(found->begin, from);
    return has_any;
}

mqy_result cache_file_check_damage(cache_file *self, const file_use *use, uint64_t offset, uint64_t size)
{
    range_entry found = {0};
    if (!cache_file_find_damage(self, offset, &found) || found.begin >= offset + size)
        return MQY_OK;
    return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: bytes [%" PRIu64 ", %" PRIu64 ") are gone", use->path.text,
                CONTENTS_OFFSET + found.begin, CONTENTS_OFFSET + found.end);
}

static mqy_result mark_damage(cache_file *self, uint64_t offset, uint64_t size, bool is_gone)
{
    assert_held(&self->edge_lock);
    latch_lock(&self->damage_lock);
    mqy_result result = range_map_reserve(&self->damage, 1);
    if (result == MQY_OK)
        range_map_assign(&self->damage, offset, offset + size, is_gone);
    latch_unlock(&self->damage_lock);
    return result;
}

/* Or no part of the block could ever be written again, and its object would never leave memory. */
static mqy_result give_up_block(cache_file *self, stretch part)
{
    self->has_had_trouble = true;
    TRY(mark_damage(self, part.block_offset, part.block_size, true));
    self->is_written[part.block_offset / CHECKED_BLOCK] = false;
    return MQY_OK;
}

static mqy_result review_block(cache_file *self, const file_use *use, stretch part, char *block,
                               bool rewrites)
{
    assert_held(&self->edge_lock);
    if (!self->is_written[part.block_offset / CHECKED_BLOCK])
        return MQY_OK;
    mqy_result result = format_read_blocks(use->descriptor, use->path.text, self->checksums,
                                           part.block_offset, part.block_size, block);
    if (result == MQY_ERROR_FORMAT)
        return give_up_block(self, part);
    if (result != MQY_OK || !rewrites)
        return result;
    return regular_file_write(use->descriptor, use->path.text, CONTENTS_OFFSET + part.block_offset,
                              part.block_size, block);
}

mqy_result cache_file_review(cache_file *self, const file_use *use, bool rewrites)
{
    char *block = malloc(CHECKED_BLOCK);
    mqy_result result = block ? MQY_OK : FAIL_NO_MEMORY("a block of a file");
    for (uint64_t at = 0; result == MQY_OK && at < self->size; at += CHECKED_BLOCK) {
        latch_lock(&self->edge_lock);
        result = review_block(self, use, first_stretch(self, at, at + 1), block, rewrites);
        latch_unlock(&self->edge_lock);
    }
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
        TRY(give_up_block(self, part));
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
    assert_held(&self->edge_lock);
    if (!writes)
        TRY(cache_file_check_damage(self, use, part.offset, part.size));
    TRY((part.is_whole ? move_whole : move_edge)(self, use, part, bytes, writes));
    return writes && self->damage.count > 0 ? mark_damage(self, part.offset, part.size, false) : MQY_OK;
}

/* A write only reads the bytes. */
static mqy_result move_stretch(cache_file *self, const file_use *use, stretch part, char *bytes, bool writes)
{
    if (part.is_whole && !self->has_had_trouble) {
        mqy_result result = move_whole(self, use, part, bytes, writes);
        if (result != MQY_OK || !self->has_had_trouble)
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
    if (writes) {
        self->written_bytes += size;
        return cache_file_end_write(self, &use, result);
    }
    file_use_end_read(&use);
    return result;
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
    command_release(self->save);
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
    self->flush_lock.rank = RANK_CACHE_FLUSH;
    self->edge_lock.rank = RANK_CACHE_EDGE;
    self->lock.rank = RANK_CACHE_FILE;
    self->folder = folder;
    self->size = size;
    self->checksums = (uint64_t *)(self + 1);
    self->is_written = (bool *)(self->checksums + blocks);
    self->descriptor = -1;
    *created = self;
    return MQY_OK;
}
