#include "trial.h"

#include "injection/ledger.h"
#include "injection/system.h"
#include "leaks.h"
#include "tracked.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NOISE_SIZE = 2 * 1024 * 1024,
    MOST_BLOCKS = 1024
};

trial_state trial;

static bool is_second_run; /* on the device that is left, where nothing may fail */
static void *blocks[MOST_BLOCKS];
static size_t block_count;

/* ---- Judging ---- */

void trial_fail(const char *format, ...)
{
    injector_switch(false);
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fprintf(stderr, "\n  (the fault was in: %s)\n",
            injector_first_struck() ? injector_first_struck() : "nothing");
    _exit(EXIT_FAILURE);
}

static bool message_has(const char *words)
{
    return strstr(mqy_last_error(), words) != NULL;
}

static bool is_due_to_plan(mqy_result result)
{
    switch (trial.plan.kind) {
    case FAULT_ALLOCATION:
        return result == MQY_ERROR_OUT_OF_MEMORY &&
               (message_has("memory") || message_has("no room") || message_has("thread"));
    case FAULT_ADAPTER:
    case FAULT_WORK:
        return result == MQY_ERROR_DRIVER && message_has(PLANTED_WORDS);
    case FAULT_SYSTEM:
        return result == MQY_ERROR_IO && (message_has(strerror(EIO)) || message_has(strerror(ENOSPC)));
    default:
        return result == MQY_ERROR_DEVICE_LOST && message_has(PLANTED_WORDS);
    }
}

void trial_require(mqy_result result, const char *call)
{
    if (result != MQY_OK)
        trial_fail("%s%s must succeed, but gave %s: %s", is_second_run ? "on the device that is left, " : "",
                   call, mqy_result_name(result), mqy_last_error());
}

bool trial_judge(mqy_result result, const char *call)
{
    if (is_second_run || !injector_first_struck())
        trial_require(result, call);
    if (result != MQY_OK && !is_due_to_plan(result))
        trial_fail("%s gave %s, \"%s\", which does not tell the cause", call, mqy_result_name(result),
                   mqy_last_error());
    return result == MQY_OK;
}

/* ---- Faults in the adapter ---- */

static bool plans_loss(void)
{
    return trial.plan.kind == FAULT_LOSS_0 || trial.plan.kind == FAULT_LOSS_1;
}

bool any_device_is_lost(void)
{
    return plans_loss() && injector_first_struck() && !is_second_run;
}

bool device_is_lost(unsigned position)
{
    return any_device_is_lost() && trial.plan.kind == FAULT_LOSS_0 + position;
}

/* The adapter twin gives both of its ports the index 0 as it opens them, so the index is noted before that.
 */
static unsigned position_of(const mqy_port *port, const char *slot)
{
    static _Atomic(const mqy_port *) second_ports[16];
    static atomic_size_t opened;
    bool opens = strcmp(slot, "open") == 0;
    for (size_t i = 0; i < COUNT_OF(second_ports); i++) {
        if (second_ports[i] == port && !opens)
            return 1;
        if (second_ports[i] == port)
            second_ports[i] = NULL;
    }
    if (opens && port->device_index == 1)
        second_ports[opened++ % COUNT_OF(second_ports)] = port;
    return port->device_index;
}

static mqy_result result_of(const mqy_port *port, const char *slot)
{
    if (!plans_loss())
        return injector_strikes(FAULT_ADAPTER, slot) ? MQY_ERROR_DRIVER : MQY_OK;
    injector_strikes(trial.plan.kind, slot);
    if (trial.scenario->check_misses_loss && strcmp(slot, "check") == 0)
        return MQY_OK;
    bool is_doomed = port && trial.plan.kind == FAULT_LOSS_0 + position_of(port, slot);
    return is_doomed && injector_first_struck() ? MQY_ERROR_DEVICE_LOST : MQY_OK;
}

static bool drops(const char *slot)
{
    return injector_strikes(FAULT_WORK, slot);
}

void faults_start(void)
{
    injector_switch(!is_second_run);
}

/* ---- Memory and files ---- */

const uint8_t *fresh_bytes(size_t size)
{
    static uint64_t noise[NOISE_SIZE / sizeof(uint64_t)];
    static size_t offset;
    static size_t made;
    offset = (offset + 4099) % (NOISE_SIZE / 16);
    EXPECT(offset + size <= NOISE_SIZE);
    for (; made * sizeof *noise < offset + size; made++) {
        uint64_t mixed = (made + 1) * UINT64_C(0x9e3779b97f4a7c15);
        noise[made] = (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    }
    return (const uint8_t *)noise + offset;
}

void *trial_memory(size_t size)
{
    EXPECT(block_count < MOST_BLOCKS);
    blocks[block_count] = aligned_alloc(256, round_up(size, 256));
    EXPECT(blocks[block_count] != NULL);
    return memset(blocks[block_count++], 0, size);
}

const char *trial_path(const char *name)
{
    char *path = trial_memory(PATH_MAX);
    snprintf(path, PATH_MAX, "%s/%s", trial.folder, name);
    return path;
}

const char *trial_write_file(const char *name, const void *bytes, size_t size)
{
    const char *path = trial_path(name);
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    EXPECT(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
    return path;
}

/* ---- A process ---- */

/* The folder is relative to the program's. */
static const char *adapter_path(const char *folder, const char *adapter)
{
    char program[PATH_MAX / 2] = "";
    EXPECT(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    char *path = trial_memory(PATH_MAX);
    snprintf(path, PATH_MAX, "%s/%s/libmemquay-adapter-%s.so", dirname(program), folder, adapter);
    return path;
}

static void *find_symbol(const char *folder, const char *adapter, const char *name)
{
    void *library = dlopen(adapter_path(folder, adapter), RTLD_NOW);
    return library ? dlsym(library, name) : NULL;
}

static const mqy_adapter *load_adapter(const char *name)
{
    void *symbol = find_symbol(PRODUCT_ADAPTERS, name, "mqy_adapter_entry");
    if (!symbol)
        symbol = find_symbol(TEST_ADAPTERS, name, "mqy_adapter_entry");
    if (!symbol)
        trial_fail("cannot load the adapter %s: %s", name, dlerror());
    __typeof__(mqy_adapter_entry) *entry;
    memcpy(&entry, &symbol, sizeof entry);
    return entry(MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR);
}

static void find_devices(void)
{
    size_t count;
    MUST(mqy_device_list("failing:0,1", trial.devices, 2, &count));
    EXPECT(count == 2);
}

/* Else NVIDIA's driver would make its context anew for each trial, which takes a large part of a second. */
static void keep_cuda_context(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = driver ? dlsym(driver, "cuDevicePrimaryCtxRetain") : NULL;
    int (*retain)(void **context, int device);
    memcpy(&retain, &symbol, sizeof retain);
    void *context;
    EXPECT(!retain || retain(&context, 0) == 0);
}

void trial_prepare_process(const scenario *chosen, const char *adapter, const char *folder)
{
    trial.scenario = chosen;
    trial.has_host_streams = !adapter;
    snprintf(trial.folder, sizeof trial.folder, "%s", folder);
    snprintf(trial.cache_folder, sizeof trial.cache_folder, "%s/cache", folder);
    trial.adapter = find_symbol(TEST_ADAPTERS, "failing", "failing");
    EXPECT(trial.adapter != NULL);
    trial.adapter->wrapped = load_adapter(adapter ? adapter : chosen->adapter ? chosen->adapter : "host");
    trial.adapter->result_of = result_of;
    trial.adapter->drops = drops;
    trial.adapter->added_port_flags = adapter ? 0 : chosen->port_flags;

    /* Or the kernel spends most of a trial on clearing pages for the devices. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_ARENA_MAX, 1);

    setenv("MQY_ADAPTERS", adapter_path(TEST_ADAPTERS, "failing"), 1);
    setenv("MQY_TRACE_FILE", trial_path("trace.json"), 1);
    setenv("MQY_HOST_DEVICES", "2", 1);
    setenv("MQY_IO_THREADS", "2", 1);
    setenv("MQY_SLOT_SIZE", "64K", 1);
    static char settings[256];
    for (char *next = chosen->setting ? strncpy(settings, chosen->setting, sizeof settings - 1) : NULL; next;)
        putenv(strsep(&next, " "));
    MUST(system_faults_install());
    if (!chosen->is_first_use)
        find_devices();
    if (adapter && strcmp(adapter, "twin") == 0)
        keep_cuda_context();
}

/* ---- A run ---- */

mqy_result trial_create_context(mqy_context **context)
{
    uint64_t limit = trial.scenario->tier_limit;
    mqy_context_desc desc = {sizeof desc,
                             trial.devices,
                             trial.devices[0] == trial.devices[1] ? 1 : 2,
                             limit,
                             limit,
                             limit,
                             .cache_folder = trial.scenario->uses_files ? trial.cache_folder : ""};
    return mqy_context_create(&desc, context);
}

bool trial_open(void)
{
    ledger_restart();
    return ATTEMPT(trial_create_context(&trial.context)) &&
           ATTEMPT(mqy_queue_create(trial.context, trial.devices[0], NULL, &trial.queues[0])) &&
           ATTEMPT(mqy_queue_create(trial.context, trial.devices[1], NULL, &trial.queues[1]));
}

static void run_scenario(void)
{
    trial.scenario->run();
    finish_all();
    bool was_on = injector_switch(false);
    if (any_device_is_lost())
        finish(device_is_lost(1)); /* so that the library has been told */
    tracked_verify_all();
    injector_switch(was_on);
    tracked_release_all();
}

static void ignore_status(void *user, mqy_result status)
{
    (void)user;
    (void)status;
}

/* A sync and a callback first take the failures that have yet to be reported. */
static void run_on_the_device_that_is_left(void)
{
    unsigned lost = device_is_lost(1);
    injector_switch(false);
    mqy_context_sync(trial.context);
    is_second_run = true;
    trial.devices[lost] = trial.devices[!lost];
    mqy_queue_release(trial.queues[lost]);
    MUST(mqy_queue_create(trial.context, trial.devices[lost], NULL, &trial.queues[lost]));
    MUST(mqy_queue_callback(trial.queues[!lost], ignore_status, NULL));
    run_scenario();
}

bool trial_run(fault_plan plan)
{
    plan.only_call = trial.scenario->only_allocation;
    trial.plan = plan;
    trial.adapter->works_before_failing = plan.persists;
    /* Dropped work shows at one event only, whatever the wrapped adapter promises. */
    trial.adapter->removed_port_flags = plan.kind == FAULT_WORK ? MQY_PORT_FAILURES_LAST : 0;
    injector_plan(plan);
    is_second_run = false;
    leaks_begin();
    if (!trial.scenario->is_first_use) {
        find_devices();
        trial_open();
    }
    run_scenario();
    if (any_device_is_lost() && !trial.scenario->is_first_use)
        run_on_the_device_that_is_left();

    for (size_t i = 0; i < COUNT_OF(trial.queues); i++) {
        mqy_queue_release(trial.queues[i]);
        trial.queues[i] = NULL;
    }
    mqy_context_release(trial.context);
    trial.context = NULL;
    leaks_check();
    while (block_count > 0)
        free(blocks[--block_count]);
    return injector_first_struck() != NULL;
}
