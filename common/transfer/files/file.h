/* Open files. */
#ifndef MEMQUAY_TRANSFER_FILES_FILE_H
#define MEMQUAY_TRANSFER_FILES_FILE_H

#include "base/failure.h"
#include "base/latch.h"
#include "transfer/store.h"

#include <memquay/adapter.h>

#define FILE_ROUTE_FLAGS \
    (MQY_FILE_ROUTE_BUFFERED | MQY_FILE_ROUTE_DIRECT | MQY_FILE_ROUTE_MAPPED | MQY_FILE_ROUTE_DRIVER)

struct mqy_file {
    object object; /* it holds the context, and the store */
    object *owner;
    store store; /* it holds this struct, and the descriptors */
    int descriptor;
    mqy_file_flags flags; /* with the route that the setting asks for, if they had none */
    atomic_uint_least64_t bytes_read, bytes_written;
    _Atomic(const char *) route;
    atomic_uint_least64_t cancels;
    atomic_uint queued_syncs;
    atomic_bool refuses_direct, refuses_storage;

    latch direct_lock;
    int direct_descriptor; /* -1 until it is needed */

    latch sync_lock;       /* guards the next two */
    char *unsynced_folder; /* where it may have been created, or NULL */
    failure *sync_failure;
    char path[];
};

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened);
mqy_result file_wrap(object *owner, int descriptor, mqy_file_flags flags, mqy_file **opened);
/* owner is the context that is to use it. access is MQY_FILE_READ, MQY_FILE_WRITE or 0. */
mqy_result file_check_use(const mqy_file *file, const object *owner, mqy_file_flags access);

/* A descriptor with O_DIRECT, or -1 where that is refused. */
int file_direct_descriptor(mqy_file *file);
/* Sends its later transfers through the page cache, and logs errno as the cause. */
void file_refuse_direct(mqy_file *file);
mqy_result file_sync_now(mqy_file *file);

#endif
