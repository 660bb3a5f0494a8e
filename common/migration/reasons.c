#include "migration/reasons.h"

#include <stdio.h>

const char *place_name(const memory_space *space, place where)
{
    static const char *const names[] = {[PLACE_ZERO] = "zeros",
                                        [PLACE_SOURCE] = "its source",
                                        [PLACE_DISK] = "the cache folder",
                                        [PLACE_HOST] = "system memory",
                                        [PLACE_PINNED] = "pinned memory"};
    return where < PLACE_FIRST_DEVICE ? names[where] : space->selectors[where - PLACE_FIRST_DEVICE];
}

void explain_object(trace_arguments *arguments, const root_buffer *root)
{
    char nameless[32];
    snprintf(nameless, sizeof nameless, "%s %" PRIu64, root->image ? "image" : "buffer", root->serial);
    trace_add_text(arguments, "object", root->name ? root->name : nameless);
}

void explain_migration(command_trace *copy, const root_buffer *root, const hop *first, place where,
                       bool is_write_back)
{
    const memory_space *space = root->space;
    const char *from = place_name(space, first->from);
    const char *to = where == PLACE_ZERO ? "a mapping" : place_name(space, where);
    const char *call = trace_call ? trace_call : "work in the background";
    char reason[REASON_SIZE];
    if (is_write_back)
        snprintf(reason, sizeof reason, "it is being evicted from %s, which has the only copy", from);
    else if (where == PLACE_DISK)
        snprintf(reason, sizeof reason, "it is persistent, and is being saved");
    else if (first->from == PLACE_ZERO)
        snprintf(reason, sizeof reason, "%s reads bytes that were never written", call);
    else
        snprintf(reason, sizeof reason, "%s needs bytes that %s lacks", call, to);
    copy->name = first->from == PLACE_ZERO ? "zero fill" : is_write_back ? "write-down" : "migration";
    copy->category = first->from == PLACE_ZERO ? "command" : "migration";
    trace_add_text(&copy->arguments, "reason", reason);
    explain_object(&copy->arguments, root);
    trace_add_number(&copy->arguments, "offset", first->bytes.begin);
    trace_add_text(&copy->arguments, "from", from);
    trace_add_text(&copy->arguments, "to", to);
    trace_add_text(&copy->arguments, "origin", place_name(space, first->origin));
}
