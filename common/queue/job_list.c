/* A listed command is unfinished, and so its queue holds it. */
#include "queue/callers_code.h"
#include "queue/job.h"

static void unlink_entry(job_list *list, const job_entry *entry)
{
    *(entry->previous ? &entry->previous->next : &list->first) = entry->next;
    *(entry->next ? &entry->next->previous : &list->last) = entry->previous;
}

static void append_entry(job_list *list, job_entry *entry)
{
    entry->previous = list->last;
    entry->next = NULL;
    *(list->last ? &list->last->next : &list->first) = entry;
    list->last = entry;
}

void job_list_set(job_list *list, job_entry *entry, command *newest)
{
    latch_lock(&list->lock);
    if (!newest)
        unlink_entry(list, entry);
    else if (!entry->newest)
        append_entry(list, entry);
    entry->newest = newest;
    latch_unlock(&list->lock);
}

/* With a reference, or NULL. */
static command *rotate(job_list *list)
{
    latch_lock(&list->lock);
    job_entry *entry = list->first;
    command *newest = entry ? command_retain(entry->newest) : NULL;
    if (entry) {
        unlink_entry(list, entry);
        append_entry(list, entry);
    }
    latch_unlock(&list->lock);
    return newest;
}

command *job_list_find_unfinished(job_list *list)
{
    command *newest;
    while ((newest = rotate(list)) && command_poll(newest))
        command_release(newest);
    return newest;
}

mqy_result job_list_order(job_list *list, command *later)
{
    mqy_result result = MQY_OK;
    latch_lock(&list->lock);
    for (const job_entry *entry = list->first; entry && result == MQY_OK; entry = entry->next)
        result = command_depend(later, entry->newest, 0);
    latch_unlock(&list->lock);
    return result;
}

void job_list_wait(job_list *list, const char *what)
{
    size_t count = 0;
    latch_lock(&list->lock);
    for (const job_entry *entry = list->first; entry; entry = entry->next)
        count++;
    latch_unlock(&list->lock);
    for (command *newest; count > 0 && (newest = rotate(list)); count--) {
        if (check_may_wait(what, newest) == MQY_OK)
            (void)command_wait(newest);
        command_release(newest);
    }
}
