#include "fake_commands.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST_COMMANDS = 1 << 16
};

/* A command's arguments. */
typedef struct fake {
    size_t follows_below[FAKE_QUEUES]; /* it is, or follows, each queue's commands below that sequence */
} fake;

static char queue_names[FAKE_QUEUES];
static uint64_t fetch_failures;
static failure the_failure;
static struct {
    command *all[MOST_COMMANDS];
    command *latest[FAKE_QUEUES];
    size_t count, depend_calls, retain_calls;
} submitted;

mqy_queue *fake_queue(size_t index)
{
    return (mqy_queue *)(void *)&queue_names[index];
}

static size_t queue_index(const command *self)
{
    return (size_t)((const char *)self->queue - queue_names);
}

static size_t *follows_below(command *self)
{
    return ((fake *)command_arguments(self))->follows_below;
}

/* ---- What the code under test calls ---- */

command *command_retain(command *self)
{
    assert_true(self->references++ > 0);
    submitted.retain_calls++;
    return self;
}

void command_release(command *self)
{
    assert_true(!self || self->references-- > 0);
}

mqy_result command_depend(command *self, command *earlier, uint64_t read_end)
{
    assert_true(earlier->references > 0);
    submitted.depend_calls++;
    if ((earlier->queue == self->queue && read_end == 0) || command_is_settled(earlier, read_end))
        return MQY_OK;
    command_list *list = &self->dependencies;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 4;
        command_link *links = realloc(list->links, list->capacity * sizeof *links);
        assert_non_null(links);
        list->links = links;
    }
    list->links[list->count++] = (command_link){earlier, read_end};
    return MQY_OK;
}

uint64_t command_fetch_failures(void)
{
    return fetch_failures;
}

/* ---- What tests call ---- */

command *fake_create(mqy_queue *queue, command_role role)
{
    command *self = calloc(1, sizeof *self + sizeof(fake));
    if (!self)
        abort();
    self->references = 1;
    self->queue = queue;
    self->role = role;
    return self;
}

static void follow(command *self, command *earlier)
{
    for (size_t i = 0; i < FAKE_QUEUES; i++)
        follows_below(self)[i] = max_u64(follows_below(self)[i], follows_below(earlier)[i]);
}

void fake_submit(command *self)
{
    command **latest = &submitted.latest[queue_index(self)];
    if (*latest)
        follow(self, *latest);
    for (size_t i = 0; i < self->dependencies.count; i++)
        follow(self, self->dependencies.links[i].command);
    assert_true(submitted.count < MOST_COMMANDS);
    self->sequence = submitted.count;
    self->state = COMMAND_SUBMITTED;
    *latest = submitted.all[submitted.count++] = self;
    follows_below(self)[queue_index(self)] = submitted.count;
}

mqy_result fake_join(mqy_queue *queue, const command_link *writers, size_t count, command **joined)
{
    *joined = fake_create(queue, ROLE_SUPPORT);
    for (size_t i = 0; i < count; i++)
        command_depend(*joined, writers[i].command, writers[i].read_end);
    fake_submit(*joined);
    return MQY_OK;
}

bool fake_is_join(const command *self)
{
    return self->role == ROLE_SUPPORT;
}

bool fake_follows(command *later, const command *earlier)
{
    return earlier->sequence < follows_below(later)[queue_index(earlier)];
}

static void finish(command *self)
{
    for (size_t i = 0; i < self->dependencies.count && fake_is_join(self); i++) {
        const command_link *link = &self->dependencies.links[i];
        if (command_lost(link->command, link->read_end))
            self->failure = &the_failure;
    }
    self->state = COMMAND_COMPLETE;
}

void fake_complete(command *self)
{
    for (size_t i = 0; !command_is_complete(self); i++) {
        if (!command_is_complete(submitted.all[i]) && fake_follows(self, submitted.all[i]))
            finish(submitted.all[i]);
    }
}

void fake_fail(command *self, uint64_t intact_below)
{
    self->intact_below = intact_below;
    self->failure = &the_failure;
    fetch_failures += self->role == ROLE_FETCH;
}

size_t fake_count(void)
{
    return submitted.count;
}

command *fake_at(size_t sequence)
{
    return submitted.all[sequence];
}

size_t fake_depend_calls(void)
{
    return submitted.depend_calls;
}

size_t fake_retain_calls(void)
{
    return submitted.retain_calls;
}

void fake_commands_end(void)
{
    size_t references = 0;
    while (submitted.count > 0) {
        command *last = submitted.all[--submitted.count];
        references += last->references;
        free(last->dependencies.links);
        free(last);
    }
    memset(submitted.latest, 0, sizeof submitted.latest);
    submitted.depend_calls = submitted.retain_calls = 0;
    assert_int_equal(references, 0);
}
