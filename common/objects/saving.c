#include "objects/saving.h"

#include "base/log.h"
#include "cache/objects.h"
#include "migration/disk_copy.h"
#include "objects/catalog.h"
#include "objects/registry.h"
#include "queue/callers_code.h"

/* The latest save of a key, until a sync or the root's release has seen how it went. */
typedef struct save {
    command *command;
    uint64_t serial;  /* its root's */
    cache_file *file; /* NULL once the root has gone, and the save has failed */
    char name[];
} save;

/* What the command keeps. */
typedef struct publication {
    object object;
    cache_file *file;
    mqy_image_info image;
    char name[];
} publication;

/* ---- The list ---- */

static save *save_of(const memory_space *space, uint64_t key)
{
    assert_held(&space->registry->catalog_lock);
    return (save *)(uintptr_t)range_map_stretch(&space->registry->saves, key, key + 1).value;
}

/* Two names may have one key. Without a name, any will do. */
static save *save_named(const memory_space *space, uint64_t key, const char *name)
{
    save *self = save_of(space, key);
    return self && (!name || strcmp(name, self->name) == 0) ? self : NULL;
}

static void forget(memory_space *space, uint64_t key)
{
    save *self = save_of(space, key);
    range_map_assign(&space->registry->saves, key, key + 1, 0);
    command_release(self->command);
    object_release((object *)self->file);
    free(self);
}

bool saving_cancel(memory_space *space, uint64_t key, const char *name)
{
    const save *self = save_named(space, key, name);
    if (!self)
        return false;
    if (self->file)
        cache_withdraw(self->file);
    forget(space, key);
    return true;
}

/* A release returns nothing, and a sync may never come. */
static void tell_of_loss(const char *name, const failure *cause)
{
    log_always("error", "\"%s\" was released, and could not be saved: %s", name, cause->message);
}

void saving_forget_all(memory_space *space)
{
    latch_lock(&space->registry->catalog_lock);
    for (range_entry entry; range_map_find(&space->registry->saves, 0, UINT64_MAX, &entry);) {
        const save *self = save_of(space, entry.begin);
        if (self->file && self->command->failure) /* its release could not wait for it */
            tell_of_loss(self->name, self->command->failure);
        forget(space, entry.begin);
    }
    range_map_clear(&space->registry->saves);
    latch_unlock(&space->registry->catalog_lock);
}

/* ---- At exit ---- */

typedef struct unfinished_saves {
    bool any, any_is_flushing;
    uint64_t written_bytes;
} unfinished_saves;

static bool count_unfinished(memory_space *space, void *argument)
{
    unfinished_saves *found = argument;
    latch_lock(&space->registry->catalog_lock);
    for (range_entry entry = {0}; range_map_find(&space->registry->saves, entry.end, UINT64_MAX, &entry);) {
        const save *self = (const save *)(uintptr_t)entry.value;
        if (!self->file || command_poll(self->command) || command_awaits_caller(self->command))
            continue;
        found->any = true;
        found->any_is_flushing |= self->file->flush_lock.state != LATCH_OPEN;
        found->written_bytes += self->file->written_bytes;
    }
    latch_unlock(&space->registry->catalog_lock);
    return false;
}

/* An exit handler that releases a persistent object may come too late to wait for its file. */
static exit_progress await_saves(void)
{
    static uint64_t written_before;
    unfinished_saves found = {0};
    spaces_find(count_unfinished, &found);
    bool is_working = found.any_is_flushing || found.written_bytes != written_before;
    written_before = found.written_bytes;
    return !found.any ? EXIT_DONE : is_working ? EXIT_WORKING : EXIT_WAITING;
}

/* ---- Starting ---- */

static void destroy_publication(object *self)
{
    object_release((object *)((publication *)self)->file);
    free(self);
}

static mqy_result publish(command *self)
{
    const publication *work = (const publication *)self->kept;
    return cache_publish(work->file, work->name, work->image.type ? &work->image : NULL);
}

static mqy_result create_command(root_buffer *root, mqy_queue *queue, command **created)
{
    publication *work = calloc(1, sizeof *work + strlen(root->name) + 1);
    if (!work)
        return FAIL_NO_MEMORY("a persistent object");
    object_init(&work->object, destroy_publication);
    work->file = (cache_file *)object_retain(&root_cache_file(root)->store.object);
    memcpy(work->name, root->name, strlen(root->name) + 1);
    if (root->image)
        work->image = *root->image;
    mqy_result result = command_create(queue, ROLE_SUPPORT, created);
    if (result != MQY_OK) {
        object_release(&work->object);
        return result;
    }
    (*created)->mode = RUN_ON_HOST;
    (*created)->run = publish;
    (*created)->kept = &work->object;
    return MQY_OK;
}

/* Under the catalog's lock, so that a removal comes wholly before it or after. */
static mqy_result submit_and_list(plan *work, const buffer_use *all, save *self)
{
    const char *what = work->what;
    root_buffer *root = all->root;
    memory_space *space = root->space;
    if (!catalog_has(root))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s has been removed, and has its name no more", what,
                    root->label);
    const save *earlier = save_of(space, object_of(root)->key);
    if (earlier && strcmp(earlier->name, root->name) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: %s: \"%s\" is being saved, and its name has the same key; choose another name", what,
                    root->label, earlier->name);
    TRY(range_map_reserve(&space->registry->saves, 1));
    TRY(create_command(root, work->queue, &self->command));
    TRY(plan_prepare(work, self->command, all, root->size > 0));
    catalog_note_file_change(space, object_of(root)->key);
    if (earlier && earlier->serial != root->serial)
        saving_cancel(space, object_of(root)->key, NULL); /* it must not land after this one */
    TRY(plan_commit(work, self->command, all, root->size > 0));
    if (save_of(space, object_of(root)->key))
        forget(space, object_of(root)->key);
    self->file = (cache_file *)object_retain(&root_cache_file(root)->store.object);
    range_map_assign(&space->registry->saves, object_of(root)->key, object_of(root)->key + 1,
                     (uintptr_t)self);
    command_release(self->file->save);
    self->file->save = command_retain(self->command);
    return MQY_OK;
}

static mqy_result start_on_job(plan *work)
{
    root_buffer *root = work->uses->root;
    memory_space *space = root->space;
    buffer_use all = {root, root_bytes(root), PLACE_DISK, .reads = true};
    TRY(disk_copy_distrust_known(root));
    TRY(root_need_cache_file(root));
    TRY(plan_produce(work, &all));
    save *self = calloc(1, sizeof *self + strlen(root->name) + 1);
    if (!self)
        return FAIL_NO_MEMORY("a persistent object");
    self->serial = root->serial;
    memcpy(self->name, root->name, strlen(root->name) + 1);
    latch_lock(&space->registry->catalog_lock);
    mqy_result result = submit_and_list(work, &all, self);
    latch_unlock(&space->registry->catalog_lock);
    if (result != MQY_OK) {
        command_release(self->command);
        free(self);
    }
    return result;
}

mqy_result saving_start(plan *work)
{
    static exit_duty duty = {.step = await_saves};
    process_add_exit_duty(&duty);
    TRY(queue_create_job(space_background_for(work->uses->root->space, PLACE_DISK), NULL, &work->queue));
    mqy_result result = start_on_job(work);
    mqy_queue_release(work->queue);
    work->queue = NULL;
    return result;
}

/* ---- Waiting ---- */

/* With a reference, or NULL. */
static command *latest_save(const root_buffer *root)
{
    latch_lock(&root->space->registry->catalog_lock);
    const save *self = save_of(root->space, object_of(root)->key);
    command *latest = self && self->serial == root->serial ? command_retain(self->command) : NULL;
    latch_unlock(&root->space->registry->catalog_lock);
    return latest;
}

/* Follows a wait for the command. A failure that nobody has been told of stays listed. */
static void conclude(memory_space *space, uint64_t key, const command *awaited, bool keeps_failure)
{
    latch_lock(&space->registry->catalog_lock);
    save *self = save_of(space, key);
    if (self && self->command == awaited && awaited->failure && keeps_failure) {
        object_release((object *)self->file);
        self->file = NULL;
    } else if (self && self->command == awaited) {
        forget(space, key);
    }
    latch_unlock(&space->registry->catalog_lock);
}

/* Where a save has met damage there may be more, and a release has only one more try. */
static mqy_result start_again_after(plan *work, const command *failed)
{
    root_buffer *root = work->uses->root;
    command *latest = latest_save(root);
    bool is_still_latest = latest && latest == failed;
    command_release(latest);
    if (is_still_latest && failed->failure)
        TRY(disk_copy_distrust_after(root, failed->failure));
    return is_still_latest ? saving_start(work) : MQY_OK;
}

/* Replaces a save of the root that has failed with another, and waits for that. */
static void try_again(root_buffer *root, command **failed)
{
    plan work;
    mqy_result result;
    plan_begin(&work, "a save", NULL, &(buffer_use){.root = root}, 1);
    do
        result = start_again_after(&work, *failed);
    while (plan_again(&work, &result));
    command *latest = latest_save(root);
    if (latest && check_may_wait("a save", latest) == MQY_OK) {
        (void)command_wait(latest);
        command_release(*failed);
        *failed = command_retain(latest);
    }
    command_release(latest);
}

void saving_finish(root_buffer *root)
{
    command *latest = latest_save(root);
    if (latest && command_wait_unless_behind_caller(latest)) {
        if (command_wait(latest) != MQY_OK)
            try_again(root, &latest);
        if (latest->failure)
            tell_of_loss(root->name, latest->failure);
        conclude(root->space, object_of(root)->key, latest, true);
    }
    command_release(latest);
}

mqy_result saving_await(const char *what, memory_space *space, uint64_t key, const char *name)
{
    latch_lock(&space->registry->catalog_lock);
    const save *self = save_named(space, key, name);
    command *latest = self ? command_retain(self->command) : NULL;
    latch_unlock(&space->registry->catalog_lock);
    mqy_result result = MQY_OK;
    if (latest && !command_wait_unless_behind_caller(latest))
        result = FAIL(MQY_ERROR_BUSY,
                      "%s: the object has been released, and its save is held behind the caller", what);
    else if (latest)
        (void)command_wait(latest);
    command_release(latest);
    return result;
}

static mqy_result sync_one(memory_space *space, uint64_t key, command **latest)
{
    TRY(check_may_wait("mqy_context_sync", *latest));
    root_buffer *root = command_wait(*latest) == MQY_OK ? NULL : catalog_find(space, key);
    command *own = root ? latest_save(root) : NULL;
    if (own)
        try_again(root, latest);
    if (!own || !(*latest)->failure)
        conclude(space, key, *latest, false);
    command_release(own);
    const failure *cause = (*latest)->failure;
    char *label = cause && own ? strdup(root->label) : NULL;
    root_release(root);
    if (cause)
        mqy_set_last_error("%s was not saved: %s", label ? label : "a released object", cause->message);
    free(label);
    return cause ? cause->result : MQY_OK;
}

mqy_result saving_sync(memory_space *space)
{
    _Atomic(failure *) first = NULL;
    for (range_entry entry = {0};;) {
        latch_lock(&space->registry->catalog_lock);
        bool found = range_map_find(&space->registry->saves, entry.end, UINT64_MAX, &entry);
        command *latest = found ? command_retain(((const save *)(uintptr_t)entry.value)->command) : NULL;
        latch_unlock(&space->registry->catalog_lock);
        if (!found)
            break;
        failure_keep_first(&first, sync_one(space, entry.begin, &latest));
        command_release(latest);
    }
    if (space->folder)
        failure_keep_first(&first, folder_sync(space->folder));
    return failure_raise_and_release(first);
}
