/* Finding what a held command is behind, through its dependencies and the waits of the caller's functions. */
#ifndef MEMQUAY_QUEUE_OBSTACLES_H
#define MEMQUAY_QUEUE_OBSTACLES_H

#include "queue/state.h"

/* Held during each search, and while a function's wait begins or ends. So just one wait closes a cycle, and
 * no search uses a command of another context after the function has let go of that. */
extern latch waits_lock;

typedef enum verdict {
    CLEAR,
    CLEAR_FOR_NOW, /* time alone may make it an obstacle */
    OBSTACLE
} verdict;

/* Which of a queue's memos remembers the answers of a test. Those must be the same for every thread. */
typedef enum memo_choice {
    MEMO_OF_AWAITS,
    MEMO_OF_MAY_AWAIT,
    NO_MEMO
} memo_choice;

/* Of the queue's held commands below end. It is called without the queue's lock. */
typedef verdict obstacle_test(queue_state *queue, uint64_t end);

/* The queue of an obstacle that the command is held behind, with a reference to its storage; or NULL. */
queue_state *obstacles_find(command *awaited, obstacle_test *test, memo_choice memo);
/* Follows whatever may turn a command that is held already into an obstacle, or put it behind one. */
void obstacles_forget(void);
/* Once the queue is drained, and before it lets go of its storage. */
void obstacles_note_closing(queue_state *queue);

#endif
