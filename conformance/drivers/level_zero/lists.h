/* Immediate command lists, their commands, and the events that order those. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_LISTS_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_LISTS_H

#include "level_zero/driver.h"

typedef struct event event;

typedef struct command_list {
    ze_command_list_handle_t handle;
    context *owner;
    device *device;
    const queue_group *group;
    uint32_t index;
    struct command_list *next; /* among all lists */
    uint64_t length;           /* in bytes, of all commands that it has had */
    struct command *newest;    /* of those pending */
    /* The numbers of the last command that writes memory which the host can read, and of the last such
     * command that a barrier follows. */
    uint64_t last_host_write, last_fenced_host_write;
} command_list;

typedef enum barrier_kind {
    NO_BARRIER,
    BARRIER_FOR_EVENTS,
    BARRIER_FOR_LIST
} barrier_kind;

/* A command that needs more has this as its first member. */
typedef struct command {
    operation work;
    barrier_kind barrier;
    uint64_t blits;          /* of a region on a copy engine */
    size_t *kernel_launches; /* a count to lower when it retires, or NULL */

    /* list_append sets the rest. */
    command_list *list;
    struct command *older, *newer;
    uint64_t last_host_write; /* the number of the last such command that is done when this is, or zero */
    event *signal;
    uint32_t wait_count;
    event **waits;
} command;

/* The events that every call to append takes. */
typedef struct command_events {
    ze_event_handle_t signal;
    uint32_t wait_count;
    const ze_event_handle_t *waits;
} command_events;

/* An append starts by claiming the list, and ends with list_append, which takes over the command. */
command_list *list_claim(ze_command_list_handle_t handle) __attribute__((returns_nonnull));
ze_result_t list_append(command_list *list, command *added, command_events events);

bool list_is_live(ze_command_list_handle_t handle);

/* Whether an unfinished command of any list uses a byte of it. */
bool work_is_pending_on(extent area);

/* Each append is a submission. */
uint64_t submission_count(void);
/* Whether an engine's newest submission has a number in that range, and is another thread's. Nothing shows
 * that the driver is done with such a one. */
bool may_be_submitting(const device *target, uint64_t first, uint64_t last);

/* For work that, unlike a copy, cannot use pageable memory. */
operand reach_known_memory(const command_list *list, const void *pointer, extent area, const char *user);

/* Checks the events, and ties the command to them until it retires. */
void events_attach(command *added, command_events events);
void events_detach(command *done);

#endif
