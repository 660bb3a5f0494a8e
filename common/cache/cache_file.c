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

/* Whole blocks of one run, or else all the next rows that lie in one block. */
typedef struct stretch {
    store_cursor rows;
    uint64_t begin, end; /* of its blocks */
    char *whole;         /* the memory of whole blocks, or NULL */
} stretch;

static uint64_t block_end(const cache_file *self, uint64_t block)
{
    return min_u64(block + CHECKED_BLOCK, self->size);
}

static bool take_rows(stretch *part, store_rows *rows)
{
    return store_cursor_take(&part->rows, part->begin, part->end, rows);
}

static stretch first_stretch(const cache_file *self, store_cursor rows)
{
    store_rows run = store_cursor_run(&rows);
    uint64_t block = run.offset - run.offset % CHECKED_BLOCK;
    uint64_t end = run.offset + run.width;
    assert(end <= self->size);
    if (run.offset > block || end < block_end(self, block))
        return (stretch){rows, block, block_end(self, block), NULL};
    return (stretch){rows, block, end < self->size ? end - end % CHECKED_BLOCK : end, run.memory};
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

/* ---- Damage ---- */

bool cache_file_find_damage(cache_file *self, uint64_t from, range_entry *found)
{
    if (!self->has_had_trouble)
        return false;
    latch_lock(&self->damage_lock);
    bool has_any = damage_find(&self->damage, from, found);
    latch_unlock(&self->damage_lock);
    return has_any;
}

static mqy_result check_rows(cache_file *self, const file_use *use, const store_rows *rows)
{
    range_entry found = {0};
    for (uint64_t row = 0; row < rows->count; row++) {
        uint64_t offset = rows->offset + row * rows->pitch;
        if (found.end <= offset && !cache_file_find_damage(self, offset, &found))
            break;
        if (found.begin < offset + rows->width)
            return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: bytes [%" PRIu64 ", %" PRIu64 ") are gone",
                        use->path.text, CONTENTS_OFFSET + found.begin, CONTENTS_OFFSET + found.end);
    }
    return MQY_OK;
}

mqy_result cache_file_check_damage(cache_file *self, const file_use *use, uint64_t offset, uint64_t size)
{
    return check_rows(self, use, &(store_rows){offset, .width = size, .count = 1});
}

static mqy_result mend(cache_file *self, stretch part)
{
    assert_held(&self->edge_lock);
    latch_lock(&self->damage_lock);
    mqy_result result = part.whole ? damage_set_blocks(&self->damage, part.begin, part.end, false) : MQY_OK;
    for (store_rows rows; !part.whole && result == MQY_OK && take_rows(&part, &rows);)
        result = damage_mend_rows(&self->damage, &rows);
    latch_unlock(&self->damage_lock);
    return result;
}

/* Or no part of the block could ever be written again, and its object would never leave memory. */
static mqy_result give_up_block(cache_file *self, uint64_t begin)
{
    assert_held(&self->edge_lock);
    self->has_had_trouble = true;
    latch_lock(&self->damage_lock);
    mqy_result result = damage_set_blocks(&self->damage, begin, block_end(self, begin), true);
    latch_unlock(&self->damage_lock);
    TRY(result);
    self->is_written[begin / CHECKED_BLOCK] = false;
    return MQY_OK;
}

static mqy_result review_block(cache_file *self, const file_use *use, uint64_t begin, char *block,
                               bool rewrites)
{
    assert_held(&self->edge_lock);
    if (!self->is_written[begin / CHECKED_BLOCK])
        return MQY_OK;
    uint64_t size = block_end(self, begin) - begin;
    mqy_result result =
        format_read_blocks(use->descriptor, use->path.text, self->checksums, begin, size, block);
    if (result == MQY_ERROR_FORMAT)
        return give_up_block(self, begin);
    if (result != MQY_OK || !rewrites)
        return result;
    return regular_file_write(use->descriptor, use->path.text, CONTENTS_OFFSET + begin, size, block);
}

mqy_result cache_file_review(cache_file *self, const file_use *use, bool rewrites)
{
    char *block = malloc(CHECKED_BLOCK);
    mqy_result result = block ? MQY_OK : FAIL_NO_MEMORY("a block of a file");
    for (uint64_t at = 0; result == MQY_OK && at < self->size; at += CHECKED_BLOCK) {
        latch_lock(&self->edge_lock);
        result = review_block(self, use, at, block, rewrites);
        latch_unlock(&self->edge_lock);
    }
    free(block);
    return result;
}

/* ---- Parts of a block ---- */

static mqy_result read_edge(cache_file *self, const file_use *use, stretch part, char *block)
{
    TRY(read_blocks(self, use, part.begin, part.end - part.begin, block));
    for (store_rows rows; take_rows(&part, &rows);)
        store_rows_from_image(&rows, block + (rows.offset - part.begin));
    return MQY_OK;
}

/* From the first to the last byte of its rows. The value is the number of bytes that they have. */
static range_entry span_of_rows(stretch part)
{
    range_entry span = {.begin = part.end};
    for (store_rows rows; take_rows(&part, &rows);)
        span = (range_entry){min_u64(span.begin, rows.offset), max_u64(span.end, store_rows_end(&rows)),
                             span.value + rows.width * rows.count};
    return span;
}

/* The image starts at that offset of the file's contents. */
static void put_rows(stretch part, char *image, uint64_t offset)
{
    for (store_rows rows; take_rows(&part, &rows);)
        store_rows_into_image(&rows, image + (rows.offset - offset));
}

/* block has the old bytes. The checksum is of what the file has afterwards, even if the write stops short. */
static mqy_result write_span(cache_file *self, const file_use *use, stretch part, char *block,
                             range_entry span, const char *from)
{
    uint64_t number = part.begin / CHECKED_BLOCK;
    uint64_t written = 0;
    mqy_result result = regular_file_write_counted(
        use->descriptor, use->path.text, CONTENTS_OFFSET + span.begin, span.end - span.begin, from, &written);
    memcpy(block + (span.begin - part.begin), from, written);
    self->checksums[number] = format_block_checksum(number, block, part.end - part.begin);
    return result;
}

/* The bytes between the rows are written back as they were, which the edge lock makes safe. */
static mqy_result change_block(cache_file *self, const file_use *use, stretch part, char *block,
                               range_entry span)
{
    assert_held(&self->edge_lock);
    store_rows run = store_cursor_run(&part.rows);
    if (run.offset == span.begin && run.offset + run.width >= span.end)
        return write_span(self, use, part, block, span, run.memory);
    char *changed = malloc(span.end - span.begin);
    if (!changed)
        return FAIL_NO_MEMORY("a block of a file");
    memcpy(changed, block + (span.begin - part.begin), span.end - span.begin);
    put_rows(part, changed, span.begin);
    mqy_result result = write_span(self, use, part, block, span, changed);
    free(changed);
    return result;
}

/* The block's other bytes may be valid nowhere else, so they must stay readable whatever happens. */
static mqy_result write_edge(cache_file *self, const file_use *use, stretch part, char *block)
{
    uint64_t number = part.begin / CHECKED_BLOCK;
    uint64_t size = part.end - part.begin;
    range_entry span = span_of_rows(part);
    if (span.value == size)
        self->is_written[number] = false; /* it has no other bytes */
    if (!self->is_written[number]) {
        memset(block, 0, size);
        put_rows(part, block, part.begin);
        return write_blocks(self, use, part.begin, size, block);
    }
    mqy_result result = read_blocks(self, use, part.begin, size, block);
    if (result == MQY_ERROR_FORMAT)
        TRY(give_up_block(self, part.begin));
    TRY(result);
    return change_block(self, use, part, block, span);
}

static mqy_result move_edge(cache_file *self, const file_use *use, stretch part, bool writes)
{
    char *block = malloc(part.end - part.begin);
    if (!block)
        return FAIL_NO_MEMORY("a block of a file");
    mqy_result result = (writes ? write_edge : read_edge)(self, use, part, block);
    free(block);
    return result;
}

/* ---- The store ---- */

static mqy_result move_whole(cache_file *self, const file_use *use, stretch part, bool writes)
{
    return writes ? write_blocks(self, use, part.begin, part.end - part.begin, part.whole)
                  : read_blocks(self, use, part.begin, part.end - part.begin, part.whole);
}

static mqy_result check_stretch(cache_file *self, const file_use *use, stretch part)
{
    for (store_rows rows; take_rows(&part, &rows);)
        TRY(check_rows(self, use, &rows));
    return MQY_OK;
}

static mqy_result move_locked(cache_file *self, const file_use *use, stretch part, bool writes)
{
    assert_held(&self->edge_lock);
    if (!writes && !damage_is_empty(&self->damage))
        TRY(check_stretch(self, use, part));
    TRY((part.whole ? move_whole : move_edge)(self, use, part, writes));
    return writes && !damage_is_empty(&self->damage) ? mend(self, part) : MQY_OK;
}

static mqy_result move_stretch(cache_file *self, const file_use *use, stretch part, bool writes)
{
    if (part.whole && !self->has_had_trouble) {
        mqy_result result = move_whole(self, use, part, writes);
        if (result != MQY_OK || !self->has_had_trouble)
            return result;
    }
    latch_lock(&self->edge_lock);
    mqy_result result = move_locked(self, use, part, writes);
    latch_unlock(&self->edge_lock);
    return result;
}

static mqy_result move_list(cache_file *self, const file_use *use, store_cursor at, bool writes)
{
    while (!store_cursor_is_done(&at)) {
        stretch part = first_stretch(self, at);
        TRY(move_stretch(self, use, part, writes));
        for (store_rows rows; take_rows(&part, &rows);)
            continue;
        at = part.rows;
    }
    return MQY_OK;
}

static mqy_result read_list(store *file, const store_rows *list, size_t count)
{
    cache_file *self = (cache_file *)file;
    file_use use;
    TRY(cache_file_open_for_use(self, false, &use));
    mqy_result result = move_list(self, &use, store_cursor_start(list, count), false);
    file_use_end_read(&use);
    return result;
}

static mqy_result write_list(store *file, const store_rows *list, size_t count)
{
    cache_file *self = (cache_file *)file;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += list[i].width * list[i].count;
    file_use use;
    TRY(cache_file_open_for_use(self, true, &use));
    mqy_result result = move_list(self, &use, store_cursor_start(list, count), true);
    self->written_bytes += size;
    TRY(cache_file_end_write(self, &use, result));
    self->folder->spilled_bytes += size;
    return MQY_OK;
}

cache_file *cache_file_of(store *bytes)
{
    return bytes->read == read_list ? (cache_file *)bytes : NULL;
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
    damage_clear(&self->damage);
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
    self->store.read = read_list;
    self->store.write = write_list;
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
