#include "memory/reasons.h"

#include "memory/tracking/validity.h"

#include <stdio.h>

enum {
    REASON_SIZE = 384
};

static const char *place_name(const memory_space *space, place where)
{
    static const char *const names[] = {[PLACE_ZERO] = "zeros",
                                        [PLACE_SOURCE] = "its source",
                                        [PLACE_DISK] = "the cache folder",
                                        [PLACE_HOST] = "system memory",
                                        [PLACE_PINNED] = "pinned memory"};
    return where < PLACE_FIRST_DEVICE ? names[where] : space->selectors[where - PLACE_FIRST_DEVICE];
}

static void add_object(trace_arguments *arguments, const root_buffer *root)
{
    char nameless[32];
    snprintf(nameless, sizeof nameless, "%s %" PRIu64, root->image ? "image" : "buffer", root->serial);
    trace_add_text(arguments, "object", root->name ? root->name : nameless);
}

void explain_fetch(command_trace *copy, const buffer_use *use, const fragment *first, bool is_eviction)
{
    const memory_space *space = use->root->space;
    const char *from = place_name(space, first->source);
    const char *to = use->place == PLACE_ZERO ? "a mapping" : place_name(space, use->place);
    const char *call = trace_call ? trace_call : "work in the background";
    char reason[REASON_SIZE];
    if (is_eviction)
        snprintf(reason, sizeof reason, "it is being evicted from %s, which has the only copy", from);
    else if (use->place == PLACE_DISK)
        snprintf(reason, sizeof reason, "it is persistent, and is being saved");
    else if (first->source == PLACE_ZERO)
        snprintf(reason, sizeof reason, "%s reads bytes that were never written", call);
    else
        snprintf(reason, sizeof reason, "%s needs bytes that %s lacks", call, to);
    copy->name = first->source == PLACE_ZERO ? "zero fill" : is_eviction ? "write-down" : "migration";
    copy->category = first->source == PLACE_ZERO ? "command" : "migration";
    trace_add_text(&copy->arguments, "reason", reason);
    add_object(&copy->arguments, use->root);
    trace_add_number(&copy->arguments, "offset", first->begin);
    trace_add_text(&copy->arguments, "from", from);
    trace_add_text(&copy->arguments, "to", to);
    trace_add_text(&copy->arguments, "origin", place_name(space, origin_of(first->validity)));
}

void explain_eviction(const root_buffer *root, const tier *left, const tier *cleared, uint64_t wanted)
{
    const char *from = place_name(root->space, left->place);
    char reason[REASON_SIZE];
    if (left != cleared)
        snprintf(reason, sizeof reason, "%s is at its limit of %" PRIu64 " bytes, and must take more from %s",
                 from, left->limit, place_name(root->space, cleared->place));
    else if (wanted > 0)
        snprintf(reason, sizeof reason, "%s is full, and %" PRIu64 " more bytes are needed", from, wanted);
    else
        snprintf(reason, sizeof reason, "%s would pass its limit of %" PRIu64 " bytes", from, left->limit);
    trace_arguments arguments = {0};
    trace_add_text(&arguments, "reason", reason);
    add_object(&arguments, root);
    trace_add_text(&arguments, "from", from);
    trace_add_number(&arguments, "bytes", root->whole.size);
    trace_add_text(&arguments, "call", trace_call);
    trace_instant(&(trace_event){"eviction", "eviction", trace_thread_track(), process_now_ns(),
                                 .arguments = &arguments});
}
