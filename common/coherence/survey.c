#include "coherence/survey.h"

#include "base/array.h"
#include "coherence/maps.h"

/* Each map in turn cuts up the parts that the one before has made. */
typedef struct survey {
    const coherence *of;
    fragment_list *found;
    bool wants_present;
    place subject; /* whose writer the fragments get */
    place where;   /* whose maps are next */
    fragment part; /* what is known so far, without references */
    command *writer;
} survey;

mqy_result fragment_list_add(fragment_list *list, const fragment *added)
{
    TRY(ARRAY_MAKE_ROOM(list, "a buffer's fragments"));
    list->items[list->count++] = *added;
    if (added->writer)
        command_retain(added->writer);
    if (added->arriving)
        command_retain(added->arriving);
    return MQY_OK;
}

void fragment_list_free(fragment_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        command_release(list->items[i].writer);
        command_release(list->items[i].arriving);
    }
    free(list->items);
    *list = (fragment_list){0};
}

static stride_visitor take_validity;

static mqy_result go_on(survey next, const footprint *part)
{
    const coherence *self = next.of;
    do
        next.where++;
    while (next.where < self->place_count && stride_map_is_empty(&self->places[next.where].valid));
    if (next.where < self->place_count)
        return stride_map_visit(&self->places[next.where].valid, part, take_validity, &next);
    next.part.bytes = *part;
    return fragment_list_add(next.found, &next.part);
}

/* The writer has lost all of the part, or none of it. */
static mqy_result take_fate(survey next, const footprint *part, bool is_lost)
{
    command *writer = next.writer;
    if (!writer || (!is_lost && command_is_settled(writer, part->end))) {
        next.part.good |= next.part.places & place_bit(next.where);
    } else if (next.where == next.subject) {
        next.part.writer = writer;
        next.part.is_lost = is_lost;
    } else if (!is_lost) {
        next.part.arriving = writer;
    }
    return go_on(next, part);
}

static mqy_result take_fate_between(const survey *so_far, const footprint *bytes, uint64_t begin,
                                    uint64_t end, bool is_lost)
{
    footprint parts[3];
    size_t count = begin < end ? footprint_clip(bytes, begin, end, parts) : 0;
    for (size_t i = 0; i < count; i++)
        TRY(take_fate(*so_far, &parts[i], is_lost));
    return MQY_OK;
}

static mqy_result take_writer(void *argument, const footprint *part, uint64_t value)
{
    survey next = *(const survey *)argument;
    next.writer = command_at(value);
    if (!next.writer || !command_lost(next.writer, part->end))
        return take_fate(next, part, false);
    uint64_t intact_below = next.writer->intact_below;
    TRY(take_fate_between(&next, part, part->begin, intact_below, false));
    return take_fate_between(&next, part, intact_below, part->end, true);
}

static mqy_result take_validity(void *argument, const footprint *part, uint64_t is_valid)
{
    survey next = *(const survey *)argument;
    if (!is_valid)
        return go_on(next, part);
    next.part.places |= place_bit(next.where);
    return stride_map_visit(&next.of->places[next.where].writers, part, take_writer, &next);
}

static mqy_result take_origin(void *argument, const footprint *part, uint64_t origin)
{
    survey next = *(const survey *)argument;
    next.part.origin = (place)origin;
    if (!next.wants_present)
        next.subject = next.part.origin;
    if (next.subject == PLACE_ZERO)
        return stride_map_visit(&next.of->places[PLACE_ZERO].writers, part, take_writer, &next);
    return go_on(next, part);
}

static mqy_result take_if_wanted(void *argument, const footprint *part, uint64_t is_valid)
{
    survey *self = argument;
    if ((is_valid != 0) != self->wants_present)
        return MQY_OK;
    return stride_map_visit(&self->of->origins, part, take_origin, self);
}

static mqy_result run_survey(survey self, const footprint *bytes)
{
    assert_held(self.of->lock);
    return stride_map_visit(&self.of->places[self.subject].valid, bytes, take_if_wanted, &self);
}

mqy_result survey_missing(const coherence *self, place where, const footprint *bytes, fragment_list *found)
{
    return run_survey((survey){self, found, false, .subject = where}, bytes);
}

mqy_result survey_present(const coherence *self, place where, const footprint *bytes, fragment_list *found)
{
    return run_survey((survey){self, found, true, .subject = where}, bytes);
}
