/* A trial is one run of one scenario, with one planned fault. Anything wrong ends its process. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_TRIAL_H
#define MEMQUAY_CONFORMANCE_FAULTS_TRIAL_H

#include "adapters/failing.h"
#include "base/support.h"
#include "injection/injector.h"

#include <memquay/memquay.h>

#include <limits.h>

enum {
    WORKERS = 2,
    SMALL = 4096,
    SMALL_PAGE = 64 * 1024, /* the host adapter's smallest */
    STAGED = 160 * 1024     /* three slots' worth, and too much to go straight to a driver */
};

typedef struct scenario {
    const char *name;
    /* It sets up, calls faults_start, and goes on through any failures. It releases all that is not tracked.
     */
    void (*run)(void);
    const char *adapter;         /* NULL: the host's */
    const char *setting;         /* optional: NAME=VALUE, or several with spaces between */
    const char *only_allocation; /* if not NULL, no other call is swept */
    uint64_t tier_limit;         /* of each of the three */
    uint32_t port_flags;
    bool uses_files;
    bool check_misses_loss; /* as in an adapter without that slot */
    bool is_first_use;      /* each trial has a new process, and opens its own context */
} scenario;

typedef struct trial_state {
    const scenario *scenario;
    fault_plan plan;
    failing_controls *adapter;
    bool has_host_streams; /* so a test can put work of its own on them */
    char folder[PATH_MAX / 2], cache_folder[PATH_MAX];
    mqy_context *context;
    /* A queue on each of two devices. Once one is lost, the scenario runs again with both on the other. */
    mqy_device *devices[2];
    mqy_queue *queues[2];
} trial_state;

extern trial_state trial;

/* Once in each process, before the library's first use. */
void trial_prepare_process(const scenario *chosen, const char *adapter, const char *folder);
/* Returns whether the fault struck. */
bool trial_run(fault_plan plan);
/* For a scenario of the first use, once it has the devices. Returns whether it has all. */
bool trial_open(void);
/* A context like the trial's, of the devices that are in use. */
mqy_result trial_create_context(mqy_context **context);

void faults_start(void);
bool device_is_lost(unsigned position);
bool any_device_is_lost(void);

_Noreturn void trial_fail(const char *format, ...) MQY_PRINTF(1, 2);
#define EXPECT(condition) \
    ((condition) ? (void)0 : trial_fail("%s:%d: not true: %s", __FILE_NAME__, __LINE__, #condition))

/* Whether the result is MQY_OK. A failure must be due to the planned fault, and its message must say so. */
bool trial_judge(mqy_result result, const char *call);
#define ATTEMPT(call) (mqy_set_last_error("%s", ""), trial_judge((call), #call))

/* A call during which no fault strikes, and which must succeed. */
void trial_require(mqy_result result, const char *call);
#define MUST(call)                             \
    do {                                       \
        bool resumes = injector_switch(false); \
        trial_require((call), #call);          \
        injector_switch(resumes);              \
    } while (0)

/* Bytes that differ from call to call, and never change. */
const uint8_t *fresh_bytes(size_t size);
/* Memory that lasts until the trial's context has gone. */
void *trial_memory(size_t size);
/* A path in the trial's folder. */
const char *trial_path(const char *name);
const char *trial_write_file(const char *name, const void *bytes, size_t size);

#endif
