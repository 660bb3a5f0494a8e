/* Queues and events.
 *
 * A queue runs its commands in order, after whatever the caller has put on its native stream.
 * Two uses of a buffer conflict when they overlap and one of them writes. Across queues, conflicting
 * commands take effect in the order of the calls, so callers need no wait lists for that. Host
 * pointers and files are not tracked: order their uses across queues with events.
 *
 * When an accepted command fails, the range that it was writing is lost. Later commands still run,
 * except those that read a lost range: they fail with the same result, until it is written again. */
#ifndef MEMQUAY_QUEUE_H
#define MEMQUAY_QUEUE_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MQY_QUEUE_PROFILING 1u /* its events have timestamps */
/* It runs on native_stream, which may be the driver's null stream. Add MQY_NATIVE_OWNED to hand the
 * stream over; else the queue's last release flushes, and the stream is the caller's again. */
#define MQY_QUEUE_ADOPT_STREAM 2u
/* A promise that no native work is still to fill the pageable memory that a write or copy takes its bytes
 * from. Small ones are then faster on a stream that the caller has too, and behind a wait for an event. */
#define MQY_QUEUE_SOURCES_READY 0x10u

typedef enum mqy_engine_kind {
    MQY_ENGINE_DEFAULT = 0,
    MQY_ENGINE_COMPUTE, /* it runs kernels */
    MQY_ENGINE_COPY
} mqy_engine_kind;

typedef struct mqy_queue_desc {
    size_t struct_size;
    void *native_stream;
    uint64_t flags;
    /* The rest override the MQY_USE_* settings, where they are not zero. A command goes to the other kind
     * of engine if this one cannot do it. The queue stays in order whichever engines it uses. */
    mqy_engine_kind host_copy_engine;   /* for copies with an end outside device memory */
    mqy_engine_kind device_copy_engine; /* for copies within a device, and from its peers */
    mqy_engine_kind fill_engine;
    /* A bit for each engine that it may use, and the device must have one of them. It keeps to one
     * compute engine. Its commands take the copy engines in turn: bit 0 is the main one, and link engines
     * follow. */
    uint32_t compute_engine_mask;
    uint64_t copy_engine_mask;
} mqy_queue_desc;

/* Makes a queue on one of the context's devices; the caller releases it. A NULL desc means the defaults.
 * MQY_ERROR_OUT_OF_RANGE if a mask names none of the device's engines; MQY_ERROR_UNSUPPORTED if the device
 * has no timestamps, or cannot adopt that stream. */
MQY_API mqy_result mqy_queue_create(mqy_context *context, mqy_device *device, const mqy_queue_desc *desc,
                                    mqy_queue **queue);
/* The device that it is on; NULL for NULL. */
MQY_API mqy_device *mqy_queue_device(const mqy_queue *queue);
/* Adds a reference. */
MQY_API void mqy_queue_retain(mqy_queue *queue);
/* Drops a reference. Pending commands still run, and it does not wait for them, except that the last release
 * flushes a borrowed stream, which Memquay then never uses again. Commands that are held behind the caller
 * (an unsignalled event, the function that is calling, or a graph capture) are not flushed: they run later,
 * on a stream of Memquay's. In a borrowed native context it may wait for the stream. */
MQY_API void mqy_queue_release(mqy_queue *queue);

/* Waits for all that is on the queue and its native stream, even if it has no memory to do more. Returns the
 * first failure since the last finish, by any thread. The queue stays usable. */
MQY_API mqy_result mqy_queue_finish(mqy_queue *queue);

/* Waits only until the commands so far are on the native stream, so that native work may follow. Commands run
 * without it, and it does not report their failures. */
MQY_API mqy_result mqy_queue_flush(mqy_queue *queue);

/* Makes an event, which the caller releases. It completes with the commands so far, and keeps the first
 * failure since the last record, by any thread. Threads that must each see their own failures need a queue
 * each. */
MQY_API mqy_result mqy_queue_record(mqy_queue *queue, mqy_event **event);

/* Later commands wait for an event of the same context. It only orders, and passes on no failure. The event
 * may be of any device, and may be released at once. */
MQY_API mqy_result mqy_queue_wait(mqy_queue *queue, mqy_event *event);

/* status is MQY_OK, or the queue's first failure since its last callback; mqy_last_error() then has it. */
typedef void mqy_host_function(void *user, mqy_result status);

/* Calls the function once, on a thread of Memquay's, after all that is on the queue and its native stream
 * has completed. The queue's later commands wait until it returns. It may make any call, and one that would
 * wait for the function itself, such as a flush of this queue, gives MQY_ERROR_BUSY. So does one that would
 * close a cycle of functions that wait for each other. A release that would do either takes effect later. */
MQY_API mqy_result mqy_queue_callback(mqy_queue *queue, mqy_host_function *function, void *user);

/* Makes an event that the caller releases. The host completes it, with mqy_event_signal or with its last
 * release. Until then it holds the queues that wait for it in software, so a flush or an acquire there
 * blocks. */
MQY_API mqy_result mqy_event_create(mqy_context *context, mqy_event **event);
/* Completes an event from mqy_event_create. Any other event, or a second signal, is
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_event_signal(mqy_event *event);

/* When the device reached an event of a profiling queue, or MQY_NOT_READY. The clock is the device's own:
 * only differences between events of one device mean anything. Without profiling:
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_event_timestamp(mqy_event *event, uint64_t *nanoseconds);

/* Does not wait: MQY_OK, MQY_NOT_READY or the failure that the event keeps. */
MQY_API mqy_result mqy_event_query(mqy_event *event);
/* Waits, and returns MQY_OK or the failure that the event keeps. */
MQY_API mqy_result mqy_event_wait(mqy_event *event);
/* Adds a reference, or drops one. The work that it stands for goes on without it. */
MQY_API void mqy_event_retain(mqy_event *event);
MQY_API void mqy_event_release(mqy_event *event);

/* ---- Pools of queues ---- */

typedef struct mqy_queue_pool mqy_queue_pool;

/* Makes 1 to 1,024 queues, each as by mqy_queue_create. They cannot adopt a stream. The caller releases the
 * pool. */
MQY_API mqy_result mqy_queue_pool_create(mqy_context *context, mqy_device *device, const mqy_queue_desc *desc,
                                         size_t count, mqy_queue_pool **queues);
/* One that no caller holds, an idle one if it can; the caller releases it. It reports none of its earlier
 * callers' failures. It does not wait: while callers hold them all, it gives one of those, whose failures
 * they then share. */
MQY_API mqy_result mqy_queue_pool_get(mqy_queue_pool *pool, mqy_queue **queue);
/* Adds a reference, or drops one. Queues that were handed out outlive the pool. */
MQY_API void mqy_queue_pool_retain(mqy_queue_pool *pool);
MQY_API void mqy_queue_pool_release(mqy_queue_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
