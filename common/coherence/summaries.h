/* A read shares the fate of each pending writer of its bytes, so many reads of many writers would take time
 * and memory in proportion to their product. Instead, a queue joins neighbouring writers in one command, and
 * such commands in turn, as in a tree. Its later reads depend on the few at the top. */
#ifndef MEMQUAY_COHERENCE_SUMMARIES_H
#define MEMQUAY_COHERENCE_SUMMARIES_H

#include "coherence/hazards.h"
#include "coherence/maps.h"

enum {
    FEWEST_SUMMARIZED = 64 /* entries in a map of writers */
};

static inline bool summaries_suit(const stride_map *writers, const footprint *bytes)
{
    return writers->runs.count >= FEWEST_SUMMARIZED && !bytes->width;
}

mqy_result summaries_order_read(coherence *self, place where, const footprint *bytes, command *reader,
                                writer_join *join);
/* For bytes whose writer is changing. */
void summaries_forget(coherence *self, place where, const footprint *bytes);
void summaries_clear(coherence *self);

#endif
