#include "suite/support/fixture.h"
#include "topics.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TOPIC_DOES_NOT_APPLY = -1,
    EXIT_USAGE = 2
};

typedef enum topic_kind {
    ONE_DEVICE,
    TWO_DEVICES,
    SCENARIO
} topic_kind;

typedef struct topic {
    const char *name;
    int (*run)(void);
    topic_kind kind;
    const char *adapter; /* the only one that it is for, or NULL */
} topic;

static int run_interop(void);

static const topic topics[] = {
    {"buffers", run_buffers, ONE_DEVICE, NULL},
    {"queues", run_queues, ONE_DEVICE, NULL},
    {"views", run_views, ONE_DEVICE, NULL},
    {"files", run_files, ONE_DEVICE, NULL},
    {"file-routes", run_file_routes, ONE_DEVICE, NULL},
    {"file-writes", run_file_writes, TWO_DEVICES, NULL},
    {"file-segments", run_file_segments, TWO_DEVICES, NULL},
    {"file-progress", run_file_progress, ONE_DEVICE, NULL},
    {"conversion", run_conversion, ONE_DEVICE, NULL},
    {"failures", run_failures, ONE_DEVICE, NULL},
    {"engines", run_engines, ONE_DEVICE, NULL},
    {"large", run_large, ONE_DEVICE, NULL},
    {"stress", run_stress, TWO_DEVICES, NULL},
    {"devices", run_devices, TWO_DEVICES, NULL},
    {"subbuffers", run_sub_buffers, TWO_DEVICES, NULL},
    {"fills", run_fills, TWO_DEVICES, NULL},
    {"rects", run_rects, TWO_DEVICES, NULL},
    {"mappings", run_mappings, TWO_DEVICES, NULL},
    {"acquiring", run_acquiring, TWO_DEVICES, NULL},
    {"launches", run_launches, TWO_DEVICES, NULL},
    {"placement", run_placement, TWO_DEVICES, NULL},
    {"wrapping", run_wrapping, TWO_DEVICES, NULL},
    {"handles", run_handles, TWO_DEVICES, NULL},
    {"pointers", run_pointers, TWO_DEVICES, NULL},
    {"events", run_events, TWO_DEVICES, NULL},
    {"refusals", run_refusals, TWO_DEVICES, NULL},
    {"images", run_images, TWO_DEVICES, NULL},
    {"image-access", run_image_access, TWO_DEVICES, NULL},
    {"textures", run_textures, TWO_DEVICES, NULL},
    {"pools", run_pools, ONE_DEVICE, NULL},
    {"churn", run_pool_churn, ONE_DEVICE, NULL},
    {"stagers", run_stagers, TWO_DEVICES, NULL},
    {"callbacks", run_callbacks, TWO_DEVICES, NULL},
    {"model", run_model, TWO_DEVICES, NULL},
    {"model-tight", run_tight_model, TWO_DEVICES, NULL},
    {"eviction", run_eviction, TWO_DEVICES, NULL},
    {"policies", run_policies, TWO_DEVICES, NULL},
    {"sources", run_sources, TWO_DEVICES, NULL},
    {"catalog", run_catalog, ONE_DEVICE, NULL},
    {"cache-folder", run_cache_folder, ONE_DEVICE, NULL},
    {"crashes", run_crashes, ONE_DEVICE, NULL},
    {"tier-settings", run_tier_settings, ONE_DEVICE, NULL},
    {"checkpoints", run_checkpoints, ONE_DEVICE, NULL},
    {"process", run_process, ONE_DEVICE, NULL},
    {"device-faults", run_device_faults, TWO_DEVICES, "faulty"},
    {"eviction-faults", run_eviction_faults, TWO_DEVICES, "faulty"},
    {"file-driver", run_file_driver, ONE_DEVICE, "faulty"},
    {"exit-with-work-pending", exit_with_work_pending, SCENARIO, NULL},
    {"release-in-exit-handlers", release_in_exit_handlers, SCENARIO, NULL},
    {"first-reads-at-once", first_reads_at_once, SCENARIO, NULL},
    {"delete-tensors-at-exit", delete_tensors_at_exit, SCENARIO, NULL},
    {"engine-tour", tour_engines, SCENARIO, NULL},
    {"evict-behind-stalls", evict_behind_stalls, SCENARIO, NULL},
    {"follow-tier-settings", follow_tier_settings, SCENARIO, NULL},
    {"persist-and-leave", persist_and_leave, SCENARIO, NULL},
    {"share-the-folder", share_the_folder, SCENARIO, NULL},
    {"persist-until-killed", persist_until_killed, SCENARIO, NULL},
    {"use-read-only-folders", use_read_only_folders, SCENARIO, NULL},
    {"interop", run_interop, ONE_DEVICE, NULL},
#ifdef HAVE_CUDA
    {"reset-primary-context", reset_primary_context, SCENARIO, "cuda"},
    {"cufile", run_cuda_storage, ONE_DEVICE, "twin"},
    {"reset-under-cufile", reset_under_cufile, SCENARIO, "twin"},
    {"nvtx", run_cuda_ranges, ONE_DEVICE, "twin"},
#endif
#ifdef HAVE_LEVEL_ZERO
    {"hang-the-device", hang_the_device, SCENARIO, "level_zero"},
#endif
};

/* By default host devices, so that a GPU is tested against another adapter. */
static const char *partners_selector = "host:*";

static int skip_topic(const topic *chosen, const char *reason)
{
    printf("SKIPPED %s on %s: %s\n", chosen->name, the.selector, reason);
    mqy_adapter_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_adapter_describe(i, &info) == MQY_OK; i++) {
        if (info.skip_reason)
            printf("  adapter %s: %s\n", info.name, info.skip_reason);
    }
    return EXIT_SKIPPED;
}

size_t list_partners(mqy_device **partners, size_t capacity)
{
    mqy_device *found[8];
    size_t total = 0;
    size_t count = 0;
    if (mqy_device_list(partners_selector, found, COUNT_OF(found), &total) != MQY_OK)
        fprintf(stderr, "%s\n", mqy_last_error());
    for (size_t i = 0; i < min_u64(total, COUNT_OF(found)) && count < capacity; i++) {
        if (found[i] != the.device)
            partners[count++] = found[i];
    }
    return count;
}

/* The tests that call the adapter's own driver. */
static int run_interop(void)
{
    static const topic suites[] = {
#ifdef HAVE_CUDA
        {"interop", run_cuda, ONE_DEVICE, "cuda"},
#endif
#ifdef HAVE_LEVEL_ZERO
        {"interop", run_level_zero, ONE_DEVICE, "level_zero"},
#endif
#ifdef HAVE_OPENCL
        {"interop", run_opencl, ONE_DEVICE, "opencl"},
#endif
        {"interop", NULL, ONE_DEVICE, NULL}};
    const topic *suite = suites;
    while (suite->adapter && strcmp(suite->adapter, device_info(the.device).adapter) != 0)
        suite++;
    return suite->run ? suite->run() : TOPIC_DOES_NOT_APPLY;
}

static int run_topic(const topic *chosen)
{
    size_t count;
    if (mqy_device_list(the.selector, &the.device, 1, &count) != MQY_OK) {
        fprintf(stderr, "%s\n", mqy_last_error());
        return EXIT_USAGE;
    }
    mqy_device_info info = {.struct_size = sizeof info};
    if (count == 0 || mqy_device_describe(the.device, &info) != MQY_OK)
        return skip_topic(chosen, "no such device");
    if (chosen->adapter && strcmp(chosen->adapter, info.adapter) != 0)
        return skip_topic(chosen, "the topic is for another adapter");
    if (chosen->kind == TWO_DEVICES && list_partners(&the.partner, 1) == 0)
        return skip_topic(chosen, "no other device to pair it with");
    if (chosen->kind == SCENARIO)
        return chosen->run();

    printf("%s on %s (%s)%s%s\n", chosen->name, info.selector, info.name, the.partner ? ", with " : "",
           the.partner ? partners_selector : "");
    mqy_context *keeps_device_open = open_context();
    int failed = chosen->run();
    mqy_context_release(keeps_device_open);
    return failed == TOPIC_DOES_NOT_APPLY ? skip_topic(chosen, "it has no tests for the adapter")
                                          : failed > 0;
}

#ifdef __SANITIZE_THREAD__
/* glibc frees a finished thread's thread-local storage on another thread, behind a lock that is not seen. */
MQY_API const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race:_dl_deallocate_tls\n";
}
#endif

int main(int argc, char **argv)
{
    setenv("MQY_HOST_DEVICES", "2", 0);
    int next = 1;
    for (; next + 1 < argc && argv[next][0] == '-'; next += 2) {
        if (strcmp(argv[next], "--device") == 0)
            the.selector = argv[next + 1];
        else if (strcmp(argv[next], "--with") == 0)
            partners_selector = argv[next + 1];
        else
            break;
    }
    int left = argc - next;
    if (left == 2)
        setenv("TMPDIR", argv[next + 1], 1);
    for (size_t i = 0; the.selector && (left == 1 || left == 2) && i < COUNT_OF(topics); i++) {
        if (strcmp(argv[next], topics[i].name) == 0)
            return run_topic(&topics[i]);
    }
    fprintf(stderr, "usage: memquay-conformance --device SELECTOR [--with SELECTOR] TOPIC [FOLDER]\ntopics:");
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (topics[i].kind != SCENARIO)
            fprintf(stderr, " %s", topics[i].name);
    }
    fputc('\n', stderr);
    return EXIT_USAGE;
}
