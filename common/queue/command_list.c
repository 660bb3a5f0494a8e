#include "queue/command.h"

enum {
    LINKS_SEARCHED = 8 /* a repeated link is harmless, so looking for one stays cheap */
};

mqy_result command_list_reserve(command_list *list)
{
    if (list->count < list->capacity)
        return MQY_OK;
    size_t capacity = list->capacity ? 2 * list->capacity : 2;
    command_link *links = realloc(list->links, capacity * sizeof *links);
    if (!links)
        return FAIL_NO_MEMORY("a list of commands");
    list->links = links;
    list->capacity = capacity;
    return MQY_OK;
}

void command_list_append(command_list *list, command *added, uint64_t read_end)
{
    list->links[list->count++] = (command_link){command_retain(added), read_end};
}

/* Drops those from first on that are complete, or that added stands for. */
static void prune(command_list *list, size_t first, const command *added)
{
    size_t kept = first;
    for (size_t i = first; i < list->count; i++) {
        command *listed = list->links[i].command;
        if ((listed->queue == added->queue && listed->sequence <= added->sequence) ||
            command_is_complete(listed))
            command_release(listed);
        else
            list->links[kept++] = list->links[i];
    }
    list->count = kept;
}

/* It is apart, so that the usual case needs no stack frame. */
static __attribute__((noinline)) void keep_latest_of_several(command_list *list, command *added)
{
    size_t recent = list->count - min_u64(list->count, LINKS_SEARCHED);
    for (size_t i = recent; i < list->count; i++) {
        const command *listed = list->links[i].command;
        if (listed->queue == added->queue && listed->sequence >= added->sequence)
            return;
    }
    /* Walks through all of it are as far apart as they are long. */
    bool prunes_all = list->count_to_prune == 0;
    command_retain(added);
    prune(list, prunes_all ? 0 : recent, added);
    list->count_to_prune = prunes_all ? list->count : list->count_to_prune - 1;
    list->links[list->count++] = (command_link){added, 0};
}

void command_list_keep_latest(command_list *list, command *added)
{
    if (list->count != 1 || list->links->command->queue != added->queue) {
        keep_latest_of_several(list, added);
    } else if (list->links->command->sequence < added->sequence) {
        command *only = list->links->command;
        *list->links = (command_link){command_retain(added), 0};
        command_release(only);
    }
}

void command_list_empty(command_list *list)
{
    while (list->count > 0)
        command_release(list->links[--list->count].command);
}

void command_list_free(command_list *list)
{
    command_list_empty(list);
    free(list->links);
    *list = (command_list){0};
}

mqy_result command_depend(command *self, command *earlier, uint64_t read_end)
{
    bool ordered_by_queue = earlier->queue == self->queue && read_end == 0;
    if (ordered_by_queue || command_is_settled(earlier, read_end))
        return MQY_OK;
    command_list *list = &self->dependencies;
    for (size_t back = 1; back <= min_u64(list->count, LINKS_SEARCHED); back++) {
        command_link *link = &list->links[list->count - back];
        if (link->command == earlier) {
            link->read_end = max_u64(link->read_end, read_end);
            return MQY_OK;
        }
        /* Of two on one queue that matter only for order, the later will do. */
        if (read_end == 0 && link->read_end == 0 && link->command->queue == earlier->queue) {
            if (link->command->sequence < earlier->sequence) {
                command_release(link->command);
                link->command = command_retain(earlier);
            }
            return MQY_OK;
        }
    }
    TRY(command_list_reserve(list));
    command_list_append(list, earlier, read_end);
    return MQY_OK;
}
