/* The optional features that tests need, and which of them the device is declared to lack. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_LACKS_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_LACKS_H

#include <stdbool.h>

/* These are variables, and not arguments, so that the processes that a run starts have them too. */
#define LACKS_VARIABLE "MEMQUAY_LACKS"
#define PROFILE_VARIABLE "MEMQUAY_PROFILE"

/* Each has the reason that a report gives where it is lacking. docs/conformance.md lists them. */
#define EACH_FEATURE(X)                                                                                 \
    X(IMAGES, "images", "the device has no images")                                                     \
    X(IMAGE_KINDS, "image-kinds", "the device holds none of these kinds of image")                      \
    X(ADDRESSES, "addresses", "the device has no addresses")                                            \
    X(SHARED_MEMORY, "shared-memory", "the device has no shared memory")                                \
    X(TIMESTAMPS, "timestamps", "the device has no timestamps")                                         \
    X(NATIVE_CONTEXT, "native-context", "the device has no native context")                             \
    X(PAGING, "paging", "the device has no paging")                                                     \
    X(SHARING, "sharing", "the device cannot share memory between processes")                           \
    X(DLPACK, "dlpack", "DLPack cannot name the device")                                                \
    X(LARGE_BUFFERS, "large-buffers", "the device has no room for a buffer of several GiB")             \
    X(INTEGRATED, "integrated", "the device is not integrated")                                         \
    X(HOST_ADAPTER, "host-adapter", "it is for the host adapter")                                       \
    X(ROUTE_CHOICE, "route-choice", "MQY_FILE_ROUTE forces a route")                                    \
    X(OWN_MEMORY, "own-memory", "an integrated device has the host's memory")                           \
    X(IMPORTS, "imports", "the driver's kernels cannot use imported memory")                            \
    X(SECOND_ENGINE, "second-engine", "a stalled stream stops its engine, and there is no second one")  \
    X(PEERS, "peers", "the device has no peer")                                                         \
    X(SUB_DEVICES, "sub-devices", "the partner is not a part of the device")                            \
    X(PARTNER, "partner", "the other device that the test needs is not loaded")                         \
    X(SOFTWARE_DRIVER, "software-driver", "it needs the controls of a software driver")                 \
    X(RECENT_DRIVER, "recent-driver", "the driver's release is too old")                                \
    X(OUT_OF_ORDER_QUEUES, "out-of-order-queues", "the driver has no out-of-order command queues")      \
    X(ERROR_RECOVERY, "error-recovery", "after a failed command, the driver may end the whole context") \
    X(WHOLE_ALLOCATIONS, "whole-allocations", "the driver lets queues use one allocation at the same time")

typedef enum feature {
#define ENUMERATE(identifier, name, reason) FEATURE_##identifier,
    EACH_FEATURE(ENUMERATE)
#undef ENUMERATE
    FEATURE_COUNT
} feature;

const char *feature_name(feature which);
const char *feature_reason(feature which);
/* FEATURE_COUNT if there is none of that name. */
feature feature_find(const char *name);

/* Reads the declaration, if there is one. The profile is by default the adapter's name. On failure it prints
 * why. */
bool lacks_read(const char *adapter);
/* Without a declaration, a device may lack anything. */
bool lacks_are_declared(void);
bool is_declared_lacking(feature which);
const char *lacks_file(void);
const char *lacks_profile(void);

#endif
