/* An adapter file that was tried: its devices, or why it has none. */
#ifndef MEMQUAY_LOADER_ADAPTER_RECORD_H
#define MEMQUAY_LOADER_ADAPTER_RECORD_H

#include "adapter_names.h"
#include "loader.h"

#include <stdatomic.h>

typedef enum adapter_state {
    ADAPTER_LOADED,
    ADAPTER_ABSENT,          /* its file, its driver or its devices are not there, or another has its name */
    ADAPTER_BROKEN,          /* it is installed, and does not work */
    ADAPTER_SHORT_OF_MEMORY, /* as broken, but it may be tried again */
    ADAPTER_STATE_COUNT
} adapter_state;

typedef struct adapter_record {
    struct adapter_record *next;
    char name[LONGEST_ADAPTER_NAME + 1];
    adapter_state state;
    char *reasons[ADAPTER_STATE_COUNT]; /* one a state, since a caller may keep that of an earlier try */
    char trouble[256];                  /* the error that it logged while it started; or empty */
    bool is_attached, is_reported;
    const mqy_adapter *adapter;
    mqy_adapter_table table;
    mqy_device *devices;
    atomic_uint device_count; /* set once the devices are complete, so that they can be read without a lock */
    char path[];
} adapter_record;

/* The adapter is sent its own copy of defaults. */
mqy_result adapter_record_create(const char *path, const mqy_adapter_table *defaults, adapter_record **made);

/* The log service. An adapter that logs an error as it starts has had to leave out a driver's devices. */
void adapter_record_log(mqy_log_level level, const char *format, ...) MQY_PRINTF(2, 3);

/* Loads it, or goes on from where it ran short of memory, and sets its state. */
void adapter_record_load(adapter_record *self, const adapter_record *all, const mqy_services *services);

/* NULL if it is loaded. */
const char *adapter_record_skip_reason(const adapter_record *self);

const adapter_record *adapter_record_find_loaded(const adapter_record *all, const char *name);

#endif
