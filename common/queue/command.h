/* Commands. The queue layer orders them and passes failures on; it does not know what they do. */
#ifndef MEMQUAY_QUEUE_COMMAND_H
#define MEMQUAY_QUEUE_COMMAND_H

#include "base/failure.h"
#include "queue/port.h"

typedef struct command command;
typedef struct command_trace command_trace;

typedef enum command_state {
    COMMAND_HELD,      /* waiting in software */
    COMMAND_SUBMITTED, /* on the native stream, or done and not yet noticed */
    COMMAND_COMPLETE   /* its result is final */
} command_state;

typedef enum command_mode {
    RUN_ON_STREAM, /* run puts work on the stream, and returns */
    RUN_UNLOCKED,  /* the same, but it calls the caller's code, and so runs under no lock */
    RUN_WHEN_CALM, /* run may block behind earlier work, so it is called when that is all brief */
    RUN_WHEN_IDLE, /* run blocks behind earlier work, so it is called when there is none */
    RUN_ON_HOST    /* the same, but run is long, does all of the work, and has the queue's thread */
} command_mode;

typedef enum command_role {
    ROLE_WORK,    /* its failure is the queue's */
    ROLE_SUPPORT, /* its failure matters only to its readers */
    ROLE_FETCH,   /* the same, and it only duplicates bytes, so its failure loses nothing */
    ROLE_RECORD,  /* takes over the queue's first failure since the last of its role */
    ROLE_FINISH,  /* the same */
    ROLE_HANDOVER /* drops the queue's failures so far, which are not its next user's */
} command_role;

typedef struct command_link {
    command *command;
    uint64_t read_end; /* where the range read from it ends in its buffer; 0 if only order matters */
} command_link;

/* Each link holds a reference. Zeroed, it is empty. */
typedef struct command_list {
    command_link *links;
    size_t count, capacity;
    size_t count_to_prune; /* see command_list_keep_latest */
} command_list;

/* A reference that a command drops at its completion, under its queue's lock. */
typedef struct command_hold {
    object *held;
    struct command_hold *next;
} command_hold;

struct command {
    atomic_size_t references;
    mqy_queue *queue; /* its struct stays valid for as long as the command does */
    uint64_t sequence;
    _Atomic(command_state) state;
    _Atomic(failure *) failure;
    /* Bytes of the buffer below this are good even if it failed. Set before the failure is. */
    atomic_uint_least64_t intact_below;

    command_mode mode;
    _Atomic(command_role) role;
    /* If not 0, it fails along with any work on its stream from the command of this number on. */
    uint64_t answers_from;
    void (*prepare)(command *self);   /* optional; called even where its sources have failed */
    mqy_result (*run)(command *self); /* optional; skipped where its sources have failed */
    object *kept;                     /* released at completion */
    command_hold *holds;
    command_list dependencies;    /* emptied at completion */
    size_t complete_dependencies; /* at the list's start */
    bool is_brief;                /* its work is so short that it may share a later command's fence */
    bool skips_callers_work; /* it does nothing, and need not follow the caller's work on a lent stream */
    bool may_stall;          /* it calls the caller's code, which may take any time */
    bool awaits_capture;     /* it was made during a graph capture, and is held until that ends */
    bool takes_more;         /* see queue_open_command */
    bool left_to_caller;     /* see queue_run_if_left */
    atomic_bool lacks_fence;
    command *fence_holder; /* the command whose fence it shares, or NULL; it holds a reference */
    fence done;
    command *next, *next_crossing;
    struct reaper_job *waiters; /* see command_waiter */
    /* A job's. The commands are references until it completes. Any of the three may be NULL. */
    struct job_stream *stream; /* that has its fence */
    command *ahead;            /* what came before it there */
    command *awaited_previous; /* its job's previous command, whose event that stream waits for */
    command_trace *trace;      /* NULL without the trace layer */
    max_align_t arguments[];
};

enum {
    COMMAND_ARGUMENTS_SIZE = 208
};

static inline void *command_arguments(command *self)
{
    return self->arguments;
}

/* A command that does nothing yet, from the queue's free list. */
mqy_result command_create(mqy_queue *queue, command_role role, command **created);
/* For one that waits. A lost device would refuse it for ever; it fails there instead. */
mqy_result command_create_even_if_lost(mqy_queue *queue, command_role role, command **created);
/* For one that does no work, and ends the caller's use of something. Not even a graph capture refuses it. */
mqy_result command_create_ending(mqy_queue *queue, command_role role, command **created);
command *command_retain(command *self);
void command_release(command *self);

static inline bool command_is_complete(const command *self)
{
    return self->state == COMMAND_COMPLETE;
}

/* For a command that is submitted, and does not lack its fence. */
static inline const fence *command_fence(const command *self)
{
    return self->fence_holder ? &self->fence_holder->done : &self->done;
}

/* Whether it is known to have failed to write bytes below end. */
static inline bool command_lost(const command *self, uint64_t end)
{
    return end > 0 && self->failure && end > self->intact_below;
}

/* Whether nothing needs to remember it: it is complete, and its bytes below end are good. */
static inline bool command_is_settled(const command *self, uint64_t end)
{
    return command_is_complete(self) && !command_lost(self, end);
}

/* Orders self, which is not yet submitted, behind earlier. See command_link for read_end. */
mqy_result command_depend(command *self, command *earlier, uint64_t read_end);
/* Keeps the thread's last error as its failure, unless it has one or result is MQY_OK. */
void command_fail(command *self, mqy_result result);
/* Fails it if it reads bytes that a dependency is known to have lost. A fetch loses only those bytes. */
void command_inherit_failure(command *self);
/* Of the whole process. It has changed by the time anyone can see that a command with ROLE_FETCH has failed,
 * and whoever has read it can see all the failures that it counts. */
uint64_t command_fetch_failures(void);
/* For a submitted command. The hold lies in its object. */
void command_add_hold(command *self, command_hold *hold);
/* Releases what it needed only in order to run. */
void command_drop_resources(command *self);

/* Makes room for one more link. */
mqy_result command_list_reserve(command_list *list);
void command_list_append(command_list *list, command *added, uint64_t read_end);
/* Appends a submitted command, and drops needless links: complete ones, and its queue's earlier ones. That
 * takes constant time on average, so a long list may keep some. */
void command_list_keep_latest(command_list *list, command *added);
/* Releases the commands. */
void command_list_empty(command_list *list);
/* Releases the commands, and frees the list's memory. */
void command_list_free(command_list *list);

/* Gives a submitted command its fence, if it lacks one. Call it without any queue's lock. */
void command_ensure_fence(command *self);
/* Completes what has finished, up to self. Never blocks; call it without any queue's lock. */
bool command_poll(command *self);
/* Whether all of them are complete, after polling. */
bool command_list_poll(const command_list *list);
void command_wait_submitted(command *self);
/* For callers' threads: waits in the driver, and returns the command's result. */
mqy_result command_wait(command *self);
/* For our own threads: polls until it is complete. */
void command_await(command *self);

#endif
