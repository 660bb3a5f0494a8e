/* A work folder goes only when its owner is known to be dead. */
#include "file_system_faults.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define OTHER "cache/memquay-0123456789abcdef.work"
#define PID_OF_NOBODY 4194305 /* above the kernel's limit */

/* The fields of an owner's file's name, in the document's order. */
enum {
    BOOT,
    MACHINE,
    PID_NAMESPACE,
    PID,
    LOCKS,
    FIELDS
};

/* How another process differs from this one. */
enum {
    ANOTHER_BOOT = 1 << BOOT,
    ANOTHER_MACHINE = 1 << MACHINE | ANOTHER_BOOT,
    ANOTHER_CONTAINER = 1 << PID_NAMESPACE,
    ANOTHER_MOUNT = 1 << LOCKS,
    HAD_NO_LOCK = 1 << FIELDS,
    IS_RUNNING = HAD_NO_LOCK << 1,
    STARTED_LONG_AGO = IS_RUNNING << 1
};

typedef struct fields {
    uint64_t values[FIELDS];
} fields;

static fields spill_and_read_own_fields(void)
{
    spill_to(TIER_DISK);
    new_specimen(OBJECT);
    evict_all(the.queue);
    fields own;
    char *next = strrchr(first_entry("*.work/owner-*"), '/') + strlen("/owner");
    for (size_t i = 0; i < FIELDS; i++)
        own.values[i] = strtoull(next + 1, &next, 16);
    assert_int_equal(own.values[PID], getpid());
    return own;
}

/* Its lock is free, as any seems to be that is not held on this mount. */
static const char *put_other(fields other, unsigned traits)
{
    for (size_t i = 0; i < FIELDS; i++)
        other.values[i] += traits & 1U << i ? 0x100 : 0;
    other.values[LOCKS] = traits & HAD_NO_LOCK ? 0 : other.values[LOCKS];
    other.values[PID] = traits & IS_RUNNING ? (uint64_t)getpid() : PID_OF_NOBODY;
    char name[PATH_MAX];
    const uint64_t *values = other.values;
    snprintf(name, sizeof name,
             OTHER "/owner-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-node-7", values[0],
             values[1], values[2], values[3], values[4]);
    assert_int_equal(mkdir(path_of(OTHER), 0700), 0);
    const char *file = put_file(name, 0, "", 0);
    if (traits & STARTED_LONG_AGO)
        assert_int_equal(utimensat(AT_FDCWD, file, (struct timespec[2]){{0}}, 0), 0);
    put_file(OTHER "/0.spill", 0, "data", 4);
    return file;
}

typedef struct verdict {
    unsigned traits;
    bool goes;
} verdict;

static void assert_verdicts(fields own, const verdict *verdicts, size_t count)
{
    for (const verdict *each = verdicts; each < verdicts + count; each++) {
        const char *owners_file = put_other(own, each->traits);
        mqy_context_release(open_context_with((mqy_context_desc){.cache_folder = cache_folder()}));
        OK(mqy_cache_clean(cache_folder(), NULL));
        if ((access(path_of(OTHER), F_OK) != 0) != each->goes)
            fail_msg("%s %s", owners_file, each->goes ? "has stayed" : "has gone");
        if (each->goes)
            continue;
        assert_int_equal(unlink(path_of(OTHER "/0.spill")), 0);
        assert_int_equal(unlink(owners_file), 0);
        assert_int_equal(rmdir(path_of(OTHER)), 0);
    }
}

static void skip_without_identity(fields own)
{
    if (own.values[BOOT] == 0 || own.values[PID_NAMESPACE] == 0)
        MACHINE_LACKS("/proc does not say which kernel and container this is");
}

TEST(on_a_shared_file_system_a_free_lock_counts_only_on_the_same_kernel_and_mount)
{
    file_system.seems_remote = true;
    fields own = spill_and_read_own_fields();
    skip_without_identity(own);
    const verdict verdicts[] = {
        {0, true},
        {IS_RUNNING, true}, /* its context has ended, or its number is another's */
        {ANOTHER_CONTAINER | IS_RUNNING, true},
        {ANOTHER_MOUNT, true},
        {ANOTHER_MOUNT | IS_RUNNING, false},
        {ANOTHER_MOUNT | ANOTHER_CONTAINER, false},
        {HAD_NO_LOCK, true},
        {HAD_NO_LOCK | IS_RUNNING, false},
        {HAD_NO_LOCK | ANOTHER_CONTAINER, false},
        {ANOTHER_MACHINE, false},
        {ANOTHER_MACHINE | STARTED_LONG_AGO, false},
        {ANOTHER_BOOT, false}, /* a twin of this machine */
        {ANOTHER_BOOT | STARTED_LONG_AGO | IS_RUNNING, own.values[MACHINE] != 0},
    };
    assert_verdicts(own, verdicts, COUNT_OF(verdicts));
}

TEST(on_a_local_disk_a_free_lock_counts_unless_the_owner_came_over_the_network_or_had_none)
{
    fields own = spill_and_read_own_fields();
    if (own.values[LOCKS] != 1)
        MACHINE_LACKS("the temporary folder is not on a local disk");
    const verdict verdicts[] = {
        {ANOTHER_CONTAINER | IS_RUNNING, true},
        {ANOTHER_MACHINE | ANOTHER_CONTAINER, true}, /* a container from before the boot */
        {ANOTHER_MACHINE | ANOTHER_MOUNT, false},
        {HAD_NO_LOCK | ANOTHER_CONTAINER, false},
    };
    assert_verdicts(own, verdicts, COUNT_OF(verdicts));
}

TEST(without_locks_a_context_spills_and_saves_and_only_the_dead_are_cleaned)
{
    const int errors[] = {ENOLCK, ENOSYS, EOPNOTSUPP, EIO, EWOULDBLOCK, EVERY_LOCK_IS_GRANTED};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        file_system.lock_error = errors[i];
        fields own = spill_and_read_own_fields();
        skip_without_identity(own);
        specimen spilled = new_specimen(OBJECT);
        evict_all(the.queue);
        persist("kept", "data", 4);
        const verdict verdicts[] = {{0, true}, {IS_RUNNING, false}, {ANOTHER_CONTAINER, false}};
        assert_verdicts(own, verdicts, COUNT_OF(verdicts));
        file_system.lock_error = 0; /* for a process that has locks, and finds this one's free */
        assert_verdicts(own, verdicts, COUNT_OF(verdicts));
        assert_intact(the.queue, &spilled);
        assert_found("kept", "data", 4);
        OK(mqy_catalog_remove(the.context, "kept"));
        reopen_context((mqy_context_desc){0});
        ASSERT_SOON(count_entries("*") == 0);
    }
}

TEST(a_cleaner_that_is_granted_every_lock_spares_the_living_and_clears_the_dead)
{
    skip_without_identity(spill_and_read_own_fields());
    specimen spilled = new_specimen(OBJECT);
    evict_all(the.queue);
    assert_scenario_succeeds("persist-and-leave");
    assert_int_equal(count_entries("*.work"), 2);
    file_system.lock_error = EVERY_LOCK_IS_GRANTED;
    OK(mqy_cache_clean(cache_folder(), NULL));
    assert_int_equal(count_entries("*.work"), 1);
    assert_intact(the.queue, &spilled);
}

TEST(a_folder_of_the_first_release_stays_on_a_shared_file_system_until_it_is_named)
{
    file_system.seems_remote = true;
    use_limits(0, 0, 0);
    assert_int_equal(mkdir(path_of(OTHER), 0700), 0);
    put_file(OTHER "/lock", 0, "", 0);
    const char *spilled = put_file(OTHER "/0.spill", 0, "data", 4);
    uint64_t freed;
    OK(mqy_cache_clean(cache_folder(), &freed));
    assert_file_holds(spilled, "data", 4);
    OK(mqy_cache_clean(path_of(OTHER "/"), &freed));
    assert_int_equal(freed, 4);
    assert_int_equal(count_entries("*"), 0);
}

TEST(a_work_folder_that_is_named_goes_unless_its_process_is_seen_to_run)
{
    put_other(spill_and_read_own_fields(), ANOTHER_MACHINE | ANOTHER_MOUNT);
    OK(mqy_cache_clean(path_of(OTHER), NULL));
    assert_int_equal(count_entries("*.work"), 1);
    FAILS(mqy_cache_clean(first_entry("*.work"), NULL), MQY_ERROR_BUSY, "still running");
    assert_int_equal(count_entries("*.work/*.spill"), 1);
}

int run_cache_owners(void)
{
    const struct CMUnitTest tests[] = {
        FAULTY_CASE(on_a_shared_file_system_a_free_lock_counts_only_on_the_same_kernel_and_mount),
        CASE(on_a_local_disk_a_free_lock_counts_unless_the_owner_came_over_the_network_or_had_none),
        FAULTY_CASE(without_locks_a_context_spills_and_saves_and_only_the_dead_are_cleaned),
        FAULTY_CASE(a_cleaner_that_is_granted_every_lock_spares_the_living_and_clears_the_dead),
        FAULTY_CASE(a_folder_of_the_first_release_stays_on_a_shared_file_system_until_it_is_named),
        CASE(a_work_folder_that_is_named_goes_unless_its_process_is_seen_to_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
