#include "coherence/open_uses.h"

#include "coherence/maps.h"

static open_kind kind_of(const open_use *use)
{
    return use->writes ? OPEN_WRITES : use->may_write ? OPEN_MAY_WRITE : OPEN_READS;
}

static const void *label_of(const open_use *use)
{
    return use->long_command ? use->long_command : use->queue;
}

void open_uses_add(coherence *self, open_use *added)
{
    assert_held(self->lock);
    added->span = (interval){added->bytes.begin, added->bytes.end, .label = label_of(added)};
    interval_tree_add(&self->open[kind_of(added)], &added->span);
}

void open_uses_remove(coherence *self, open_use *removed)
{
    assert_held(self->lock);
    interval_tree_remove(&self->open[kind_of(removed)], &removed->span);
}

/* Of two that may write in different places, the later to end would undo the other's writes. */
static bool conflict(const open_use *open, const open_use *use)
{
    return (open->writes || use->writes || open->place != use->place) &&
           footprints_overlap(&open->bytes, &use->bytes);
}

open_use *open_uses_find_conflict(const coherence *self, const open_use *use)
{
    assert_held(self->lock);
    open_kind mildest = use->writes ? OPEN_READS : use->may_write ? OPEN_MAY_WRITE : OPEN_WRITES;
    for (open_kind kind = mildest; kind < OPEN_KINDS; kind++) {
        const interval_tree *tree = &self->open[kind];
        for (interval *span = NULL;
             tree->root &&
             (span = interval_tree_next(tree, span, use->bytes.begin, use->bytes.end, label_of(use)));) {
            if (conflict((open_use *)span, use))
                return (open_use *)span;
        }
    }
    return NULL;
}

bool open_uses_need(const coherence *self, place where, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    for (open_kind kind = 0; kind < OPEN_KINDS; kind++) {
        for (interval *span = NULL; (span = interval_tree_next(&self->open[kind], span, begin, end, NULL));) {
            place its = ((const open_use *)span)->place;
            if (its == where || (its != PLACE_ZERO && kind != OPEN_READS))
                return true;
        }
    }
    return false;
}

open_use *open_uses_first(const coherence *self)
{
    assert_held(self->lock);
    for (open_kind kind = 0; kind < OPEN_KINDS; kind++) {
        if (self->open[kind].root)
            return (open_use *)self->open[kind].root;
    }
    return NULL;
}

open_use *open_uses_next_writer(const coherence *self, const open_use *after, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    return (open_use *)interval_tree_next(&self->open[OPEN_WRITES], after ? &after->span : NULL, begin, end,
                                          NULL);
}
