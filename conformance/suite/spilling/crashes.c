/* Processes that share a cache folder keep creating, replacing and syncing objects, until they are killed. */
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    KILLS = 100,
    WRITERS = 4, /* at a time */
    NAMES = 3,   /* of each writer; a generation goes to the name that its remainder gives */
    GENERATIONS_A_RUN = 1000000,
    LONGEST_PAUSE_US = 12000
};

typedef struct orders {
    uint64_t writer, first_generation;
} orders;

static const char *name_of(uint64_t writer, uint64_t generation)
{
    static char name[64];
    snprintf(name, sizeof name, "writer %" PRIu64 "/%" PRIu64, writer, generation % NAMES);
    return name;
}

/* They start with the generation, from which the rest and the size follow. Returns the size. */
static uint64_t make_contents(uint64_t generation, uint8_t *to)
{
    uint64_t seed = generation;
    uint64_t size = sizeof generation + next_random(&seed) % (THREE_BLOCKS - sizeof generation);
    for (uint64_t at = 0, word = generation; at < size; at += sizeof word, word = next_random(&seed))
        memcpy(to + at, &word, sizeof word);
    return size;
}

/* Odd generations are filled on the device, and half of those have spilled before they are frozen. */
static mqy_buffer *write_generation(uint64_t writer, uint64_t generation, uint8_t *room)
{
    mqy_buffer_desc desc = {sizeof desc, make_contents(generation, room),
                            .name = name_of(writer, generation)};
    mqy_buffer *buffer;
    if (generation % 2 == 0) {
        desc.initial_data = room;
        desc.policy = MQY_POLICY_PERSISTENT;
        OK(mqy_buffer_create(the.context, &desc, &buffer));
        return buffer;
    }
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    OK(mqy_buffer_write(the.queue, buffer, 0, desc.size, room));
    if (generation % 4 == 1)
        evict_all(the.queue);
    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_PERSISTENT));
    return buffer;
}

static void report(uint64_t number)
{
    assert_int_equal(send(STDIN_FILENO, &number, sizeof number, MSG_NOSIGNAL), sizeof number);
}

int persist_until_killed(void)
{
    alarm(100);
    fixture_set_up(NULL);
    inherit_cache_folder();
    uint8_t *room = zero_bytes(THREE_BLOCKS);
    evict_all(the.queue); /* the driver's slow start is not worth a kill */
    report(0);
    orders mine;
    assert_int_equal(recv(STDIN_FILENO, &mine, sizeof mine, MSG_WAITALL), sizeof mine);
    spill_to(TIER_DISK);
    for (uint64_t generation = mine.first_generation;; generation++) {
        mqy_buffer *buffer = write_generation(mine.writer, generation, room);
        OK(mqy_context_sync(the.context));
        report(generation);
        mqy_buffer_release(buffer);
    }
}

typedef struct ledger {
    uint64_t promised[WRITERS][NAMES]; /* the latest generation that was synced or seen; 0: none */
    uint64_t seed;
    unsigned syncs, unsynced_found, cut_short;
    uint8_t *got, *wanted;
} ledger;

static bool note_sync(ledger *self, uint64_t writer, scenario child)
{
    uint64_t generation;
    if (recv(child.channel, &generation, sizeof generation, MSG_WAITALL) != sizeof generation)
        return false;
    self->promised[writer][generation % NAMES] = generation;
    self->syncs++;
    return true;
}

static void run_and_kill(ledger *self, uint64_t first_generation)
{
    scenario children[WRITERS];
    for (uint64_t i = 0; i < WRITERS; i++)
        children[i] = start_scenario("persist-until-killed", NULL);
    for (uint64_t i = 0; i < WRITERS; i++) {
        uint64_t ready;
        assert_int_equal(recv(children[i].channel, &ready, sizeof ready, MSG_WAITALL), sizeof ready);
    }
    for (uint64_t i = 0; i < WRITERS; i++) {
        orders theirs = {i, first_generation + i};
        assert_int_equal(send(children[i].channel, &theirs, sizeof theirs, MSG_NOSIGNAL), sizeof theirs);
    }
    for (uint64_t i = 0; i < WRITERS; i++) {
        /* The first may die while it opens the folder. On a slow machine, all would. */
        if (i > 0)
            assert_true(note_sync(self, i, children[i]));
        usleep((useconds_t)(next_random(&self->seed) % LONGEST_PAUSE_US));
        assert_int_equal(kill(children[i].process, SIGKILL), 0);
    }
    for (uint64_t i = 0; i < WRITERS; i++) {
        while (note_sync(self, i, children[i]))
            continue;
        int status = await_scenario(children[i]);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
}

static void check_name(ledger *self, uint64_t writer, uint64_t number)
{
    uint64_t *promised = &self->promised[writer][number];
    mqy_buffer *buffer;
    mqy_result result = mqy_buffer_find(the.context, name_of(writer, number), &buffer);
    if (result == MQY_ERROR_NOT_FOUND && *promised == 0)
        return;
    OK(result);
    uint64_t size = mqy_buffer_size(keep_buffer(buffer));
    assert_in_range(size, sizeof(uint64_t), THREE_BLOCKS);
    OK(mqy_buffer_read(the.queue, buffer, 0, size, self->got));
    OK(mqy_queue_finish(the.queue));
    uint64_t generation;
    memcpy(&generation, self->got, sizeof generation);
    assert_true(generation >= *promised && generation % NAMES == number);
    assert_int_equal(size, make_contents(generation, self->wanted));
    assert_same_bytes(self->got, self->wanted, size);
    self->unsynced_found += generation > *promised;
    *promised = generation;
}

TEST(after_a_hundred_kills_what_was_synced_opens_whole_and_nothing_else_is_half_written)
{
    ledger all = {.got = zero_bytes(THREE_BLOCKS), .wanted = zero_bytes(THREE_BLOCKS)};
    for (uint64_t round = 1; round <= KILLS / WRITERS; round++) {
        run_and_kill(&all, round * GENERATIONS_A_RUN);
        all.cut_short += (unsigned)count_entries("*.work/*.spill");
        use_limits(0, 0, 0);
        assert_int_equal(count_entries("*.work/*.spill"), 0);
        for (uint64_t i = 0; i < WRITERS * NAMES; i++)
            check_name(&all, i / NAMES, i % NAMES);
        reopen_context((mqy_context_desc){0});
        ASSERT_SOON(count_entries("*") == count_entries("*.object"));
    }
    printf(
        "%d kills: %u syncs, %u files left behind and cleared, %u objects found whole without their sync\n",
        KILLS, all.syncs, all.cut_short, all.unsynced_found);
    assert_true(all.cut_short > 0);
}

int run_crashes(void)
{
    const struct CMUnitTest tests[] = {
        CASE(after_a_hundred_kills_what_was_synced_opens_whole_and_nothing_else_is_half_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
