/* The command line. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_OPTIONS_H
#define MEMQUAY_TOOLS_MEMQUAY_OPTIONS_H

#include "base/support.h"

#include <memquay/memquay.h>

#include <limits.h>

#define WRONG_USAGE(...) FAIL(MQY_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

enum {
    EXIT_USAGE = 2,
    MOST_RUNS = 99
};

#define BENCH_GROUPS                                                                              \
    "files, copies, migrations, fills, rects, blocks, calls, images, pools, launches, eviction, " \
    "sleep, paging, sharing, scaling, conversions, disk, probe, streaming"

/* These two are in the same order. */
#define BENCH_STREAMS "adopted, own"
enum {
    STREAM_ADOPTED,
    STREAM_OWN
};

/* Likewise. */
#define CACHE_ACTIONS "list, verify, clean"
enum {
    CACHE_LIST,
    CACHE_VERIFY,
    CACHE_CLEAN
};

typedef struct options {
    bool json;
    bool config;        /* info */
    const char *device; /* load and bench; NULL: the default */
    const char *path;   /* load and cache */
    mqy_dtype type;     /* load; MQY_DTYPE_BYTES: as in the file */
    bool verify;        /* load */
    const char *save;   /* load */
    uint64_t size;      /* bench; 0: the default */
    unsigned groups;    /* bench; a bit for each of BENCH_GROUPS to run; 0: all */
    uint64_t runs;      /* bench */
    const char *folder; /* bench */
    uint64_t stream;    /* bench; its position in BENCH_STREAMS */
    uint64_t action;    /* cache; its position in CACHE_ACTIONS */

    /* load; a count of 0: whole tensors */
    uint64_t shard_index, shard_count, shard_dimension;
    bool has_shard_dimension;
    bool fixed_addresses; /* load */

    char expanded_save[PATH_MAX], expanded_folder[PATH_MAX]; /* what save and folder point to */
} options;

/* Takes the value of the option with that letter in main.c's table. */
mqy_result options_take_value(options *given, int letter, const char *value);

/* Each subcommand prints its report, or fails with the thread's last error set. */
mqy_result run_info(const options *given);
mqy_result run_load(const options *given);
mqy_result run_bench(const options *given);
/* The other process of the benchmark's sharing row. Its standard input is the socket. */
#define RECEIVER_COMMAND "bench-receiver"
mqy_result run_receiver(const options *given);
mqy_result run_cache(const options *given);

#endif
