/* A device's driver, used directly: what Memquay is measured against. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DRIVER_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DRIVER_H

#include "base/support.h"

#include <memquay/adapter.h>

typedef enum rect_direction {
    RECT_TO_DEVICE,
    RECT_TO_HOST,
    RECT_ON_DEVICE
} rect_direction;

typedef struct raw_rect {
    rect_direction direction;
    char *to;
    const char *from;
    mqy_pitches to_pitches, from_pitches;
    mqy_extent extent;
} raw_rect;

/* What only some baselines have. All of it is in order with their other work. */
typedef struct raw_ordered {
    mqy_result (*allocate)(uint64_t size, char **device);
    mqy_result (*deallocate)(char *device);
    mqy_result (*mark)(void); /* records its one event */
    mqy_result (*await_mark)(void);
    /* With nothing else pending, uploads size bytes while it downloads the size bytes behind them. It waits.
     */
    mqy_result (*exchange)(char *device, char *host, uint64_t size);
    mqy_result (*free_memory)(uint64_t *bytes); /* of the device, for all processes */
} raw_ordered;

/* A kernel that copies a few aligned bytes, on a stream of Memquay's and in its memory. On CUDA, any memory
 * will do, and a NULL stream is the baseline's own. */
typedef struct raw_launcher {
    mqy_result (*launch_copy)(void *stream, mqy_location to, mqy_location from, uint64_t size);
    /* Optional: they build the kernel for the stream, and free it, whatever the result. */
    mqy_result (*open)(void *stream);
    void (*close)(void);
} raw_launcher;

enum {
    RAW_EVENT_COUNT = 48
};

/* Uploads from several threads at once, to the one stream, when it has no other work. Each signals a numbered
 * event, which is awaited once before it is used again. */
typedef struct raw_events {
    mqy_result (*upload)(unsigned event, char *device, const char *host, uint64_t size);
    mqy_result (*await)(unsigned event);
    /* Optional: a thread's first call, and its last. */
    mqy_result (*enter)(void);
    void (*leave)(void);
} raw_events;

/* One call for many copies, which only some releases of a driver have. */
typedef struct raw_batches {
    const char *name;
    bool (*are_offered)(void);
    mqy_result (*copy)(char **to, char **from, size_t *sizes, size_t count);
} raw_batches;

typedef struct raw_driver {
    const char *adapter;
    mqy_result (*open)(const mqy_device_info *info);
    void (*close)(void);
    mqy_result (*allocate)(uint64_t size, char **device);
    void (*deallocate)(char *device);
    mqy_result (*allocate_pinned)(uint64_t size, char **host);
    void (*deallocate_pinned)(char *host);
    /* These run in order, and may return before they are done. */
    mqy_result (*upload)(char *device, const char *host, uint64_t size);
    mqy_result (*download)(char *host, const char *device, uint64_t size);
    mqy_result (*copy)(char *to, const char *from, uint64_t size); /* on the device */
    mqy_result (*set)(char *device, unsigned char value, uint64_t size);
    mqy_result (*copy_rect)(const raw_rect *rect);
    mqy_result (*wait)(void);
    const raw_ordered *ordered; /* or NULL */
    const raw_events *events;
    const raw_launcher *launcher; /* or NULL */
    const raw_batches *batches;   /* or NULL */
} raw_driver;

static inline mqy_result raw_upload(const raw_driver *raw, char *device, const char *host, uint64_t size)
{
    TRY(raw->upload(device, host, size));
    return raw->wait();
}

static inline mqy_result raw_download(const raw_driver *raw, char *host, const char *device, uint64_t size)
{
    TRY(raw->download(host, device, size));
    return raw->wait();
}

extern const raw_driver raw_host;
extern const raw_driver raw_cuda;
extern const raw_driver raw_level_zero;
extern const raw_driver raw_opencl;

#endif
