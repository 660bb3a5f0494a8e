#include "residency/wide_uses.h"

#include "residency/state.h"

/* The uses of one range of pages. It goes before any of those does. */
typedef struct wide_use {
    interval bytes; /* from the start of a page to the end of one, which may lie past the root's */
    use_record record;
    command_list users;
} wide_use;

static wide_use *first_over(const page_table *table, uint64_t begin, uint64_t end)
{
    return (wide_use *)interval_tree_next(&table->wide_uses, NULL, begin, end, NULL);
}

static interval pages_of(const page_table *table, const footprint *bytes)
{
    uint64_t last = table->page_size - 1;
    return (interval){.begin = bytes->begin & ~last, .end = (bytes->end + last) & ~last};
}

static bool is_of(const wide_use *self, interval pages)
{
    return self && self->bytes.begin == pages.begin && self->bytes.end == pages.end;
}

/* It is kept out of line, since nearly every use is of the latest one's pages. */
__attribute__((noinline)) static mqy_result search_or_add(page_table *table, uint64_t begin, uint64_t end)
{
    interval pages = {.begin = begin, .end = end};
    interval *each = NULL;
    while ((each = interval_tree_next(&table->wide_uses, each, begin, begin + 1, NULL)) &&
           !is_of((wide_use *)each, pages))
        continue;
    if (!each) {
        wide_use *added = calloc(1, sizeof *added);
        if (!added)
            return FAIL_NO_MEMORY("a use of pages");
        each = &added->bytes;
        *each = pages;
        interval_tree_add(&table->wide_uses, each);
        table->wide_use_count++;
    }
    table->latest_wide_use = (wide_use *)each;
    return MQY_OK;
}

/* Makes theirs the table's latest. It cannot fail if they have one. */
static inline mqy_result find_or_add(page_table *table, const footprint *bytes)
{
    interval pages = pages_of(table, bytes);
    return is_of(table->latest_wide_use, pages) ? MQY_OK : search_or_add(table, pages.begin, pages.end);
}

static inline void note_latest(const page_table *table, tier *in, use_kind kind)
{
    wide_use *self = table->latest_wide_use;
    use_record_note(&self->record, in, kind,
                    (self->bytes.end - self->bytes.begin) >> __builtin_ctzll(table->page_size));
}

mqy_result wide_use_note(residency *root, place device, const footprint *bytes, use_kind kind)
{
    page_table *table = page_table_in(root, device);
    TRY(wide_uses_tidy(root, device));
    TRY(find_or_add(table, bytes));
    note_latest(table, &root->space->tiers[device], kind);
    return MQY_OK;
}

mqy_result wide_use_reserve_user(residency *root, place device, const footprint *bytes)
{
    page_table *table = page_table_in(root, device);
    TRY(find_or_add(table, bytes));
    return command_list_reserve(&table->latest_wide_use->users);
}

void wide_use_add_user(residency *root, place device, const footprint *bytes, command *user)
{
    page_table *table = page_table_in(root, device);
    (void)find_or_add(table, bytes);
    command_list_keep_latest(&table->latest_wide_use->users, user);
    note_latest(table, &root->space->tiers[device], USE_GOES_ON);
}

/* ---- Handing on ---- */

static mqy_result add_users(pool_block *page, const command_list *users, bool is_going)
{
    for (const command_link *link = users->links; link < users->links + users->count; link++) {
        if (command_is_complete(link->command))
            continue;
        mqy_result result = command_list_reserve(&page->users);
        if (result == MQY_OK)
            command_list_keep_latest(&page->users, link->command);
        else if (is_going)
            pool_block_add_user(page, link->command);
        else
            return result;
    }
    return MQY_OK;
}

/* After a failure it can be done again. */
static mqy_result hand_on(residency *root, place device, wide_use *self, bool is_going)
{
    page_table *table = page_table_in(root, device);
    uint64_t index = 0;
    for (extent_walk walk = {self->bytes.begin, .end = min_u64(self->bytes.end, root->size)};
         residency_next(root, device, &walk); index++) {
        memory_extent *page = walk.extent;
        TRY(add_users(page->block, &self->users, is_going));
        page->write_back.is_wanted = false;
        page->dismissal = 0;
        if (self->record.stamp)
            use_record_take_share(&page->uses, &self->record, index);
    }
    interval_tree_remove(&table->wide_uses, &self->bytes);
    table->wide_use_count--;
    table->latest_wide_use = NULL;
    command_list_free(&self->users);
    free(self);
    return MQY_OK;
}

static mqy_result hand_on_over(residency *root, place device, footprint bytes, bool is_going)
{
    for (wide_use *each; (each = first_over(page_table_in(root, device), bytes.begin, bytes.end));)
        TRY(hand_on(root, device, each, is_going));
    return MQY_OK;
}

mqy_result wide_uses_tidy(residency *root, place device)
{
    const page_table *table = page_table_in(root, device);
    bool are_many = table->wide_use_count > 2 * table->page_count;
    return are_many ? hand_on_over(root, device, footprint_linear(0, root->size), false) : MQY_OK;
}

bool extent_has_wide_uses(const memory_extent *self)
{
    return self->block->is_page &&
           first_over(page_table_in(self->of, self->place), self->runs->begin, self->runs->end);
}

void extent_update_record(memory_extent *self)
{
    const page_table *table = page_table_in(self->of, self->place);
    uint64_t begin = self->runs->begin;
    for (interval *each = NULL;
         (each = interval_tree_next(&table->wide_uses, each, begin, begin + 1, NULL));) {
        const use_record *shared = &((wide_use *)each)->record;
        if (shared->stamp)
            use_record_take_share(&self->uses, shared, (begin - each->begin) / table->page_size);
    }
}

mqy_result extent_collect_uses(memory_extent *self)
{
    return self->block->is_page ? hand_on_over(self->of, self->place, extent_span(self), false) : MQY_OK;
}

void wide_uses_hand_on_all(residency *root, place device)
{
    (void)hand_on_over(root, device, footprint_linear(0, root->size), true);
}
