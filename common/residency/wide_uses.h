/* A use of many pages must cost no more than a use of one. So it is noted once, for its range of pages, and
 * handed on to each of them only when something asks about one. Every function needs the root's lock. */
#ifndef MEMQUAY_RESIDENCY_WIDE_USES_H
#define MEMQUAY_RESIDENCY_WIDE_USES_H

#include "residency/residency.h"

/* These are for bytes in several pages, which are all there. */
mqy_result wide_use_note(residency *root, place device, const footprint *bytes, use_kind kind);
/* Makes room for one call of the next. */
mqy_result wide_use_reserve_user(residency *root, place device, const footprint *bytes);
void wide_use_add_user(residency *root, place device, const footprint *bytes, command *user);

/* Keeps their number in proportion to that of the pages. It undoes any reservation. */
mqy_result wide_uses_tidy(residency *root, place device);

/* Whether an extent's block and record lack any uses. */
bool extent_has_wide_uses(const memory_extent *self);
/* Brings just the record of a page up to date. It takes no lock, and frees nothing. */
void extent_update_record(memory_extent *self);
/* Brings both up to date. */
mqy_result extent_collect_uses(memory_extent *self);

/* For a root that is going. It cannot fail. */
void wide_uses_hand_on_all(residency *root, place device);

#endif
