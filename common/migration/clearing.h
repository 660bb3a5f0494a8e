/* Clearing what an earlier owner has left in a block, before the caller can see it. */
#ifndef MEMQUAY_MIGRATION_CLEARING_H
#define MEMQUAY_MIGRATION_CLEARING_H

#include "migration/hops.h"
#include "residency/supply.h"

/* For a view or mapping that discards: queues fills of those bytes of its span that
 * the root has never written there. The contents stay as they are, since a view may be cancelled. The user
 * comes after the fills, and fails if they do. It needs the root's lock, and may end as supply.h says. */
mqy_result clearing_prepare(root_buffer *root, place where, const footprint *bytes, command *user,
                            supply *spare);
/* The same for the rest of a paged root's last page, which is on that device. A page's tail is filled just
 * once, unless that fails. */
mqy_result clearing_prepare_tail(root_buffer *root, place device, command *user, supply *spare);
/* Puts a hop's copy behind the fills of its bytes. Those that it may spoil no longer count as cleared. */
mqy_result clearing_order_fetch(const hop *part, command *copy);

#endif
