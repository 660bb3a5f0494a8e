/* Persistent objects, within a process and between processes. */
#include "format_reference.h"

#include <pthread.h>
#include <sys/socket.h>

/* The same in every process. */
static uint8_t *agreed_bytes(uint64_t seed)
{
    uint8_t *bytes = zero_bytes(THREE_BLOCKS);
    for (uint64_t at = 0; at < THREE_BLOCKS; at++)
        bytes[at] = (uint8_t)next_random(&seed);
    return bytes;
}

static void join_the_folder(void)
{
    alarm(100);
    fixture_set_up(NULL);
    inherit_cache_folder();
    spill_to(TIER_DISK);
}

int persist_and_leave(void)
{
    join_the_folder();
    mqy_buffer *synced = new_described((mqy_buffer_desc){.size = THREE_BLOCKS, .name = "synced"});
    OK(mqy_buffer_write(the.queue, synced, 0, THREE_BLOCKS, agreed_bytes(1)));
    OK(mqy_buffer_set_policy(synced, MQY_POLICY_PERSISTENT));
    OK(mqy_context_sync(the.context));
    new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "spilled"});
    evict_all(the.queue);
    persist("released", agreed_bytes(2), THREE_BLOCKS);
    _exit(0);
}

TEST(a_later_process_finds_what_was_synced_or_released_and_nothing_else)
{
    assert_scenario_succeeds("persist-and-leave");
    use_limits(0, 0, 0);
    mqy_buffer *synced = find("synced");
    assert_only_in(synced, TIER_DISK);
    assert_contents(the.queue, synced, 0, THREE_BLOCKS, agreed_bytes(1));
    FAILS(mqy_buffer_write(the.queue, synced, 0, 1, "x"), MQY_ERROR_READ_ONLY, "synced");
    assert_ptr_equal(find("synced"), synced);
    mqy_buffer *released;
    OK(mqy_buffer_find_key(the.context, reference_key("released"), &released));
    assert_contents(the.queue, keep_buffer(released), 0, THREE_BLOCKS, agreed_bytes(2));
    FAILS(try_find("spilled"), MQY_ERROR_NOT_FOUND, "spilled");
    assert_int_equal(stats_now().spilled_bytes, 0);
}

static mqy_result produce_slowly(void *bytes, void *to, uint64_t size)
{
    usleep(100000);
    memcpy(to, bytes, size);
    return MQY_OK;
}

/* Its release would come after the library's own exit hook, if at all. */
int persist_and_exit(void)
{
    join_the_folder();
    mqy_buffer *gated = new_described((mqy_buffer_desc){.size = 1, .name = "gated"});
    hold(the.queue);
    OK(mqy_buffer_fill(the.queue, gated, 0, 1, "g", 1));
    OK(mqy_buffer_set_policy(gated, MQY_POLICY_PERSISTENT));
    mqy_source source = {sizeof source, .produce = produce_slowly, .user = agreed_bytes(3)};
    new_described((mqy_buffer_desc){
        .size = THREE_BLOCKS, .name = "slow", .policy = MQY_POLICY_PERSISTENT, .source = &source});
    return 0;
}

TEST(exit_waits_for_a_save_unless_that_is_held_behind_the_caller)
{
    assert_scenario_succeeds("persist-and-exit");
    use_limits(0, 0, 0);
    assert_found("slow", agreed_bytes(3), THREE_BLOCKS);
    FAILS(try_find("gated"), MQY_ERROR_NOT_FOUND, "gated");
}

typedef struct last_holder {
    mqy_event *go, *done;
    mqy_buffer *buffer;
} last_holder;

static mqy_result produce_and_release(void *user, void *to, uint64_t size)
{
    last_holder *self = user;
    TRY(mqy_event_wait(self->go));
    memset(to, 'p', size);
    mqy_buffer_release(self->buffer);
    return mqy_event_signal(self->done);
}

TEST(a_saves_produce_function_may_drop_the_last_reference_to_its_context)
{
    use_limits(0, 0, 0);
    last_holder *self = (last_holder *)zero_bytes(sizeof *self);
    *self = (last_holder){hold(the.queue), hold(the.second_queue), NULL};
    mqy_source source = {sizeof source, .produce = produce_and_release, .user = self};
    mqy_buffer_desc desc = {sizeof desc, 2, .name = "orphan", .policy = MQY_POLICY_PERSISTENT,
                            .source = &source};
    mqy_context *context = open_context_with((mqy_context_desc){.cache_folder = cache_folder()});
    OK(mqy_buffer_create(context, &desc, &self->buffer));
    mqy_context_release(context);
    OK(mqy_event_signal(self->go));
    assert_completes(self->done);
    for (int tries = 0; tries < 5000 && (count_entries("*.object") == 0 || count_entries("*.work") > 0);
         tries++)
        usleep(1000);
    assert_found("orphan", "pp", 2);
}

static void give_turn(int channel)
{
    assert_int_equal(send(channel, "!", 1, MSG_NOSIGNAL), 1);
}

static void await_turn(int channel)
{
    char token;
    assert_int_equal(read(channel, &token, 1), 1);
}

int share_the_folder(void)
{
    join_the_folder();
    mqy_buffer *replaced = find("replaced");
    mqy_buffer *removed = find("removed");
    specimen spilled = new_specimen(OBJECT);
    evict_all(the.queue);
    persist("the child's", "hello", 5);
    give_turn(STDIN_FILENO);
    await_turn(STDIN_FILENO);
    assert_contents(the.queue, replaced, 0, THREE_BLOCKS, agreed_bytes(1));
    assert_contents(the.queue, removed, 0, THREE_BLOCKS, agreed_bytes(2));
    assert_intact(the.queue, &spilled);
    use_limits(0, 0, 0);
    assert_found("replaced", "new", 3);
    FAILS(try_find("removed"), MQY_ERROR_NOT_FOUND, "removed");
    return fixture_tear_down(NULL);
}

TEST(a_process_keeps_what_it_has_open_while_another_replaces_removes_and_cleans)
{
    spill_to(TIER_DISK);
    persist("replaced", agreed_bytes(1), THREE_BLOCKS);
    persist("removed", agreed_bytes(2), THREE_BLOCKS);
    specimen spilled = new_specimen(OBJECT);
    evict_all(the.queue);
    scenario child = start_scenario("share-the-folder", NULL);
    await_turn(child.channel);
    assert_found("the child's", "hello", 5);
    assert_intact(the.queue, &spilled);
    persist("replaced", "new", 3);
    OK(mqy_catalog_remove(the.context, "removed"));
    uint64_t freed = 1;
    OK(mqy_cache_clean(cache_folder(), &freed));
    assert_int_equal(freed, 0);
    use_limits(0, 0, 0);
    give_turn(child.channel);
    assert_int_equal(await_scenario(child), 0);
}

TEST(an_object_is_persisted_from_wherever_its_bytes_are)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        uint8_t *data = random_bytes(THREE_BLOCKS);
        mqy_source source = {sizeof source, .file = new_file(data, THREE_BLOCKS)};
        mqy_buffer_desc desc = {.size = THREE_BLOCKS, .name = "scattered", .source = &source};
        specimen scattered = {new_described(desc), data, THREE_BLOCKS};
        change(the.queue, &scattered, 100, CHECKED_BLOCK);
        evict_all(the.queue);
        change(the.queue, &scattered, 200, 100);
        OK(mqy_buffer_discard(the.queue, scattered.buffer, 1000, 3000));
        memset(data + 1000, 0, 3000);
        OK(mqy_buffer_set_policy(scattered.buffer, MQY_POLICY_PERSISTENT));
        assert_intact(the.queue, &scattered);
        use_limits(0, 0, 0);
        assert_found("scattered", data, THREE_BLOCKS);
    }
}

static mqy_result produce_sevens(void *user, void *to, uint64_t size)
{
    (void)user;
    memset(to, 7, size);
    return MQY_OK;
}

TEST(an_empty_or_produced_object_can_be_persistent_from_the_start)
{
    use_limits(0, 0, 0);
    mqy_source source = {sizeof source, .produce = produce_sevens};
    OK(try_buffer((mqy_buffer_desc){
        .size = 3, .name = "produced", .policy = MQY_POLICY_PERSISTENT, .source = &source}));
    persist("zeros", NULL, THREE_BLOCKS);
    use_limits(0, 0, 0);
    assert_found("produced", "\7\7\7", 3);
    assert_found("zeros", zero_bytes(THREE_BLOCKS), THREE_BLOCKS);
}

static mqy_buffer *persistent_behind(mqy_event **go, const char *name, const char *text)
{
    mqy_buffer_desc desc = {sizeof desc, strlen(text), .name = name};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    *go = hold(the.second_queue);
    OK(mqy_buffer_write(the.second_queue, buffer, 0, desc.size, text));
    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_PERSISTENT));
    return buffer;
}

TEST(the_file_appears_only_behind_queued_writes_and_a_release_does_not_wait_for_held_ones)
{
    use_limits(0, 0, 0);
    mqy_event *go;
    mqy_buffer_release(persistent_behind(&go, "late", "queued"));
    assert_stays_pending(record(the.second_queue));
    assert_int_equal(count_entries("*.object"), 0);
    OK(mqy_event_signal(go));
    OK(mqy_context_sync(the.context));
    assert_found("late", "queued", 6);
}

TEST(a_write_that_finishes_late_does_not_undo_a_removal_or_a_replacement)
{
    use_limits(0, 0, 0);
    mqy_event *go[2];
    keep_buffer(persistent_behind(&go[0], "removed", "old"));
    OK(mqy_catalog_remove(the.context, "removed"));
    mqy_buffer_release(persistent_behind(&go[1], "replaced", "old"));
    persist("replaced", "new", 3);
    OK(mqy_event_signal(go[0]));
    OK(mqy_event_signal(go[1]));
    OK(mqy_context_sync(the.context));
    use_limits(0, 0, 0);
    FAILS(try_find("removed"), MQY_ERROR_NOT_FOUND, "removed");
    assert_found("replaced", "new", 3);
}

TEST(an_object_with_a_lost_range_is_not_persisted_and_the_sync_says_so)
{
    use_limits(0, 0, 0);
    persist("damaged", "older", 5);
    specimen damaged = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "damaged"});
    mqy_event *go = hold(the.queue);
    fail_late(the.queue, damaged.buffer, 10, 10);
    OK(mqy_buffer_set_policy(damaged.buffer, MQY_POLICY_PERSISTENT));
    OK(mqy_event_signal(go));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_END_OF_FILE, "damaged");
    use_limits(0, 0, 0);
    assert_found("damaged", "older", 5);
}

typedef struct finder {
    pthread_t thread;
    mqy_buffer *found;
} finder;

static void *find_shared(void *argument)
{
    finder *self = argument;
    mqy_buffer_find(the.context, "shared", &self->found);
    return NULL;
}

TEST(threads_that_find_a_file_at_once_get_one_object)
{
    use_limits(0, 0, 0);
    persist("shared", "data", 4);
    finder finders[8] = {{0}};
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        assert_int_equal(pthread_create(&finders[i].thread, NULL, find_shared, &finders[i]), 0);
    for (size_t i = 0; i < COUNT_OF(finders); i++)
        pthread_join(finders[i].thread, NULL);
    mqy_buffer *wanted = find("shared");
    for (size_t i = 0; i < COUNT_OF(finders); i++) {
        assert_ptr_equal(finders[i].found, wanted);
        mqy_buffer_release(finders[i].found);
    }
}

typedef struct listing {
    uint64_t latest_key;
    unsigned count, most;
} listing;

static mqy_result check_entry(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    listing *self = user;
    OK(status);
    assert_true(entry->key > self->latest_key);
    assert_int_equal(entry->key, reference_key(entry->name));
    assert_string_equal(entry->path, reference_path(entry->name));
    assert_int_equal(entry->size, strlen(entry->name));
    assert_null(entry->image);
    self->latest_key = entry->key;
    return ++self->count == self->most ? MQY_ERROR_BUSY : MQY_OK;
}

TEST(a_listing_goes_by_key_until_its_function_stops_it)
{
    use_limits(0, 0, 0);
    for (const char *name = "abcde"; *name; name++)
        persist(name, name, strlen(name));
    listing all = {0};
    OK(mqy_cache_list(cache_folder(), MQY_CACHE_VERIFY, check_entry, &all));
    assert_int_equal(all.count, 5);
    listing some = {.most = 2};
    assert_int_equal(mqy_cache_list(cache_folder(), 0, check_entry, &some), MQY_ERROR_BUSY);
    assert_int_equal(some.count, 2);
    FAILS(mqy_cache_list(path_of("missing"), 0, check_entry, &all), MQY_ERROR_NOT_FOUND, "missing");
}

TEST(a_folder_that_is_a_file_is_refused)
{
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .cache_folder = put_file("plain", 0, "data", 4)};
    mqy_context *context;
    assert_true(mqy_context_create(&desc, &context) < MQY_OK);
    assert_non_null(strstr(mqy_last_error(), desc.cache_folder));
    assert_file_holds(desc.cache_folder, "data", 4);
}

TEST(saves_that_are_held_hold_up_neither_other_saves_nor_a_find)
{
    use_limits(0, 0, 0);
    mqy_event *go = hold(the.queue);
    for (char name[] = "a"; name[0] <= 'z'; name[0]++) {
        mqy_buffer *buffer;
        OK(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), 1, .name = name},
                             &buffer));
        OK(mqy_buffer_fill(the.queue, buffer, 0, 1, name, 1));
        OK(mqy_buffer_set_policy(buffer, MQY_POLICY_PERSISTENT));
        mqy_buffer_release(buffer);
    }
    persist("ready", "bytes", 5);
    mqy_buffer *filled;
    OK(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), 1, .name = "filled"},
                         &filled));
    OK(mqy_buffer_fill(the.second_queue, filled, 0, 1, "f", 1));
    OK(mqy_buffer_set_policy(filled, MQY_POLICY_PERSISTENT));
    mqy_buffer_release(filled);
    assert_int_equal(count_entries("*.object"), 2);
    FAILS(try_find("z"), MQY_ERROR_BUSY, "held behind the caller");
    OK(mqy_event_signal(go));
    assert_found("z", "z", 1);
}

static void *find_contested(void *found)
{
    (void)mqy_buffer_find(the.context, "contested", found);
    return NULL;
}

TEST(a_find_that_races_a_removal_does_not_bring_the_name_back)
{
    use_limits(0, 0, 0);
    for (unsigned round = 0; round < 100; round++) {
        persist("contested", "bytes", 5);
        pthread_t thread;
        mqy_buffer *found = NULL;
        assert_int_equal(pthread_create(&thread, NULL, find_contested, &found), 0);
        if (round > 0)
            usleep(round);
        OK(mqy_catalog_remove(the.context, "contested"));
        pthread_join(thread, NULL);
        FAILS(try_find("contested"), MQY_ERROR_NOT_FOUND, "contested");
        mqy_buffer_release(found);
    }
}

int run_cache_folder(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_later_process_finds_what_was_synced_or_released_and_nothing_else),
        CASE(exit_waits_for_a_save_unless_that_is_held_behind_the_caller),
        CASE(a_saves_produce_function_may_drop_the_last_reference_to_its_context),
        CASE(a_process_keeps_what_it_has_open_while_another_replaces_removes_and_cleans),
        CASE(an_object_is_persisted_from_wherever_its_bytes_are),
        CASE(an_empty_or_produced_object_can_be_persistent_from_the_start),
        CASE(the_file_appears_only_behind_queued_writes_and_a_release_does_not_wait_for_held_ones),
        CASE(a_write_that_finishes_late_does_not_undo_a_removal_or_a_replacement),
        CASE(an_object_with_a_lost_range_is_not_persisted_and_the_sync_says_so),
        CASE(threads_that_find_a_file_at_once_get_one_object),
        CASE(a_listing_goes_by_key_until_its_function_stops_it),
        CASE(a_folder_that_is_a_file_is_refused),
        CASE(saves_that_are_held_hold_up_neither_other_saves_nor_a_find),
        CASE(a_find_that_races_a_removal_does_not_bring_the_name_back),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    failed += run_cache_format() + run_cache_damage() + run_cache_leftovers();
    failed += run_cache_owners() + run_cache_privacy() + run_colliding_names();
    failed += run_remote_folder() + run_unsure_disk();
    return failed + run_full_disk() + run_read_only_folder();
}
