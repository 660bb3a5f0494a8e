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

static wide_use *find(page_table *table, interval pages)
{
    interval *each = (interval *)table->latest_wide_use;
    if (each && each->begin == pages.begin && each->end == pages.end)
        return (wide_use *)each;
    for (each = NULL;
         (each = interval_tree_next(&table->wide_uses, each, pages.begin, pages.begin + 1, NULL));) {
        if (each->begin == pages.begin && each->end == pages.end)
            break;
    }
    return table->latest_wide_use = (wide_use *)each;
}

static mqy_result find_or_add(page_table *table, const footprint *bytes, wide_use **found)
{
    interval pages = pages_of(table, bytes);
    if ((*found = find(table, pages)))
        return MQY_OK;
    if (!(*found = calloc(1, sizeof **found)))
        return FAIL_NO_MEMORY("a use of pages");
    (*found)->bytes = pages;
    interval_tree_add(&table->wide_uses, &(*found)->bytes);
    table->wide_use_count++;
    table->latest_wide_use = *found;
    return MQY_OK;
}

static void note(const residency *root, place device, wide_use *self, use_kind kind)
{
    uint64_t count =
        (self->bytes.end - self->bytes.begin) >> __builtin_ctzll(page_table_in(root, device)->page_size);
    use_record_note(&self->record, &root->space->tiers[device], kind, count);
}

mqy_result wide_use_note(residency *root, place device, const footprint *bytes, use_kind kind)
{
    wide_use *self;
    TRY(wide_uses_tidy(root, device));
    TRY(find_or_add(page_table_in(root, device), bytes, &self));
    note(root, device, self, kind);
    return MQY_OK;
}

mqy_result wide_use_reserve_user(residency *root, place device, const footprint *bytes)
{
    wide_use *self;
    TRY(find_or_add(page_table_in(root, device), bytes, &self));
    return command_list_reserve(&self->users);
}

void wide_use_add_user(residency *root, place device, const footprint *bytes, command *user)
{
    page_table *table = page_table_in(root, device);
    wide_use *self = find(table, pages_of(table, bytes));
    command_list_keep_latest(&self->users, user);
    note(root, device, self, USE_GOES_ON);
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
