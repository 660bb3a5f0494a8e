/* Memquay: the memory layer of a GPU runtime.
 *
 * Conventions
 * - Objects are opaque and counted. Each *_release has a *_retain, and both accept NULL. Pending
 *   work keeps what it uses alive, so objects may be released in any order.
 * - A struct that crosses the API starts with struct_size: set it to the struct's sizeof. Structs
 *   only grow at their end, and a new field's zero means "as before". An unknown tail that is not
 *   zero is refused with MQY_ERROR_VERSION. In an array, the first struct_size is the stride.
 * - A call whose first argument is a queue is a command. It checks its arguments, then returns
 *   without waiting for the device. A refused command has changed nothing. Descriptors are copied
 *   at the call; host data belongs to the command until it has completed. The manual's page on
 *   limits lists when a command may block all the same.
 * - An empty buffer is a real object. A transfer of size zero succeeds and does nothing.
 * - Every call is thread-safe. In a child forked after the library's first use, calls fail with
 *   MQY_ERROR_UNSUPPORTED and releases do nothing. */
#ifndef MEMQUAY_MEMQUAY_H
#define MEMQUAY_MEMQUAY_H

#include <memquay/access.h>
#include <memquay/blocks.h>
#include <memquay/buffer.h>
#include <memquay/cache.h>
#include <memquay/catalog.h>
#include <memquay/context.h>
#include <memquay/core.h>
#include <memquay/device.h>
#include <memquay/file.h>
#include <memquay/image.h>
#include <memquay/native.h>
#include <memquay/paging.h>
#include <memquay/pointer.h>
#include <memquay/pool.h>
#include <memquay/queue.h>
#include <memquay/settings.h>
#include <memquay/sharing.h>
#include <memquay/stager.h>

#endif
