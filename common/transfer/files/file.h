/* Open files. */
#ifndef MEMQUAY_TRANSFER_FILES_FILE_H
#define MEMQUAY_TRANSFER_FILES_FILE_H

#include "base/failure.h"
#include "transfer/files/descriptors.h"
#include "transfer/files/history.h"
#include "transfer/store.h"

#include <fcntl.h>

#define FILE_ROUTE_FLAGS \
    (MQY_FILE_ROUTE_BUFFERED | MQY_FILE_ROUTE_DIRECT | MQY_FILE_ROUTE_MAPPED | MQY_FILE_ROUTE_DRIVER)

struct mqy_file {
    object object; /* it holds the context, and the store */
    object *owner;
    store store;    /* it holds this struct, and the descriptors */
    int descriptor; /* see file_hold */
    descriptor_state descriptors;
    file_history *history;
    file_watch since_open; /* begun only with MQY_FILE_UNCHANGING */
    mqy_file_flags flags;  /* with the route that the setting asks for, if they had none */
    atomic_uint_least64_t bytes_read, bytes_written;
    _Atomic(const char *) route;
    atomic_uint_least64_t cancels;
    atomic_bool refuses_direct, refuses_storage;

    atomic_uint queued_writes, queued_syncs; /* that have not started */
    _Atomic(const mqy_queue *) first_writer; /* only compared */
    atomic_bool has_several_writers;

    atomic_bool needs_flush;
    _Atomic(failure *) lost_write; /* the first failure of a flush or a sync */
    latch sync_lock;
    char *unsynced_folder; /* where it may have been created, or NULL. sync_lock guards it */
    char path[];
};

/* A file, with the watch that its reads answer to. */
typedef struct watched_file {
    mqy_file *file;
    const file_watch *watch; /* or NULL */
} watched_file;

static inline watched_file file_as_opened(mqy_file *file)
{
    return (watched_file){file, file->flags & MQY_FILE_UNCHANGING ? &file->since_open : NULL};
}

static inline int file_access_mode(mqy_file_flags flags)
{
    return !(flags & MQY_FILE_WRITE) ? O_RDONLY : flags & MQY_FILE_READ ? O_RDWR : O_WRONLY;
}

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened);
mqy_result file_wrap(object *owner, int descriptor, mqy_file_flags flags, mqy_file **opened);
/* owner is the context that is to use it. access is MQY_FILE_READ, MQY_FILE_WRITE or 0. */
mqy_result file_check_use(const mqy_file *file, const object *owner, mqy_file_flags access);

/* It needs the descriptors held, and does not look for changes. */
mqy_result file_read_rows(const mqy_file *file, const store_rows *rows);
/* It holds the descriptors by itself. */
mqy_result file_size_now(mqy_file *file, uint64_t *size);

#endif
