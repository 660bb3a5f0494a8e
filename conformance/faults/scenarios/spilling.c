/* Eviction, persistent objects, and the cache folder. */
#include "scenarios.h"

#include <memquay/cache.h>

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each tier holds one object. */
void evict_through_all_tiers(void)
{
    tracked *objects[4];
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        objects[i] = new_buffer((mqy_buffer_desc){.size = SMALL});
        if (i + 1 == COUNT_OF(objects))
            faults_start();
        write_range(1, objects[i], 0, SMALL);
        finish(1);
    }
    mqy_stats stats = {.struct_size = sizeof stats};
    MUST(mqy_context_stats(trial.context, &stats));
    EXPECT(stats.spilled_bytes > 0 || injector_first_struck());

    write_range(1, objects[0], 100, 100);
    read_range(0, objects[0], 0, SMALL);
    finish_all();
    read_range(1, objects[1], 0, SMALL);
    ATTEMPT(mqy_context_sync(trial.context));
}

/* A copy on a lost device is none: an eviction from the other must neither drop its own nor rely on that. */
void evict_shared_copies(void)
{
    tracked *objects[2];
    for (unsigned queue = 0; queue < 2; queue++) {
        objects[queue] = new_buffer((mqy_buffer_desc){.size = SMALL / 2});
        write_range(queue, objects[queue], 0, SMALL / 2);
        read_range(!queue, objects[queue], 0, SMALL / 2);
    }
    finish_all();
    faults_start();

    bool knows_of_loss = !finish_all() && any_device_is_lost();
    unsigned left = device_is_lost(0);
    write_range(left, new_buffer((mqy_buffer_desc){.size = SMALL}), 0, SMALL);
    finish(left);
    for (size_t i = 0; knows_of_loss && i < COUNT_OF(objects); i++) {
        read_range(left, objects[i], 0, SMALL / 2);
        EXPECT(finish(left));
    }
}

static tracked *new_persistent(const char *name, const void *contents)
{
    return new_buffer((mqy_buffer_desc){
        .size = SMALL, .initial_data = contents, .name = name, .policy = MQY_POLICY_PERSISTENT});
}

/* As a later process would find it. */
static void read_stored(const char *name, void *bytes)
{
    mqy_device *device = trial.devices[device_is_lost(0)];
    mqy_context_desc desc = {sizeof desc, &device, 1, .cache_folder = trial.cache_folder};
    mqy_context *context;
    mqy_queue *queue;
    mqy_buffer *found;
    MUST(mqy_context_create(&desc, &context));
    MUST(mqy_queue_create(context, device, NULL, &queue));
    MUST(mqy_buffer_find(context, name, &found));
    MUST(mqy_buffer_read(queue, found, 0, SMALL, bytes));
    MUST(mqy_queue_finish(queue));
    mqy_buffer_release(found);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

static void store(const char *name, const void *contents)
{
    tracked_release(new_persistent(name, contents));
    MUST(mqy_context_sync(trial.context));
}

void save_and_find_objects(void)
{
    const uint8_t *old_bytes = fresh_bytes(SMALL);
    store("replaced", old_bytes);
    store("found", old_bytes);
    tracked *replacement = new_buffer((mqy_buffer_desc){.size = SMALL, .name = "replaced"});
    write_range(1, replacement, 0, SMALL / 2);
    finish(1);
    faults_start();

    replacement->is_immutable = ATTEMPT(mqy_buffer_set_policy(replacement->buffer, MQY_POLICY_PERSISTENT));
    bool is_saved = ATTEMPT(mqy_context_sync(trial.context)) && replacement->is_immutable;
    tracked *found = track(SMALL, old_bytes);
    found->is_immutable = true;
    ATTEMPT(mqy_buffer_find(trial.context, "found", &found->buffer));
    read_range(1, found, 0, SMALL);
    finish(1);

    bool was_on = injector_switch(false);
    if (replacement->is_immutable && !is_saved && !trial.plan.persists) {
        MUST(mqy_context_sync(trial.context)); /* it tries again */
        is_saved = true;
    }
    uint8_t *stored = trial_memory(SMALL);
    read_stored("replaced", stored);
    EXPECT(memcmp(stored, replacement->expected, SMALL) == 0 ||
           (!is_saved && memcmp(stored, old_bytes, SMALL) == 0));
    injector_switch(was_on);
}

static mqy_result count_entry(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    EXPECT(!trial_judge(status, "a listing") || entry->size == SMALL);
    ++*(size_t *)user;
    return MQY_OK;
}

#define DEAD_FOLDER "cache/memquay-0123456789abcdef.work"

void look_after_the_folder(void)
{
    store("kept", fresh_bytes(SMALL));
    store("removed", fresh_bytes(SMALL));
    mkdir(trial_path(DEAD_FOLDER), 0700);
    trial_write_file(DEAD_FOLDER "/lock", "", 0);
    trial_write_file(DEAD_FOLDER "/0.spill", fresh_bytes(SMALL), SMALL);
    faults_start();

    uint64_t freed_bytes;
    if (ATTEMPT(mqy_cache_clean(trial.cache_folder, &freed_bytes)))
        EXPECT(freed_bytes == SMALL && access(trial_path(DEAD_FOLDER), F_OK) != 0);
    size_t expected = ATTEMPT(mqy_catalog_remove(trial.context, "removed")) ? 1 : 2;
    size_t count = 0;
    if (ATTEMPT(mqy_cache_list(trial.cache_folder, MQY_CACHE_VERIFY, count_entry, &count)))
        EXPECT(count == expected);
    MUST(mqy_cache_clean(trial.cache_folder, NULL));
    read_range(0, new_persistent("kept", fresh_bytes(SMALL)), 0, SMALL);
}
