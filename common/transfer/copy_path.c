#include "transfer/copy_path.h"

#include "kernels/kernel_jobs.h"

/* The driver copies this much pageable memory in the time that the workers take to get going. */
#define LARGEST_UNSTAGED (4 * MIB)
/* Drivers copy row by row, so more rows than these go faster packed in a slot. */
#define MOST_UNSTAGED_ROWS 32768
/* These take about the time of a few calls. */
#define LARGEST_BRIEF_ON_LINK MIB
#define LARGEST_BRIEF_ON_DEVICE (32 * MIB)
/* A driver's call for a piece takes as long as the link does for about 128 KiB. Much larger pieces keep to
 * the copy engine, which leaves the device to the caller's kernels. */
#define LARGEST_LISTED_ON_LINK MIB
#define LARGEST_WORTH_STAGING (128 * KIB)

enum {
    FEWEST_LISTED = 4,
    FEWEST_WORTH_WORKERS = 32, /* pieces, whose calls take as long as it does to get the workers going */
    FEWEST_WORTH_HOLDING = 512 /* many more calls would fill a stalled stream's queue, and block anyway */
};

static bool has_any(const mqy_port *port, uint32_t flags)
{
    return (port->flags & flags) != 0;
}

bool copy_path_allows_pageable(const mqy_port *port)
{
    return !has_any(port, MQY_PORT_PINNED_ONLY);
}

static copy_path by(copy_route route, command_mode mode)
{
    return (copy_path){.route = route, .mode = mode};
}

#define STAGED by(ROUTE_STAGED, RUN_ON_HOST)

/* Another device than the queue's does it on a staging stream. */
static copy_path on_its_device(copy_route route, const move *work, const copy_site *site)
{
    return by(route, move_port(work) == site->port ? RUN_ON_STREAM : RUN_ON_HOST);
}

static bool is_small(const move *work)
{
    return move_size(work) <= MQY_SMALL_TRANSFER && !move_has_image(work);
}

/* Whether an image's other end has gaps that the port cannot leave. */
static bool needs_packing(const move *work)
{
    return move_has_image(work) && has_any(move_port(work), MQY_PORT_PACKED_IMAGE_COPIES) &&
           end_has_gaps(work->to.is_image ? &work->from : &work->to, work->extent);
}

/* Whether they are that many, and on average that small. */
static bool has_pieces(const move *work, size_t fewest, uint64_t largest)
{
    return work->piece_count >= fewest && !move_has_image(work) &&
           move_size(work) / work->piece_count <= largest;
}

static bool has_pieces_for(const mqy_port *port, const move *work, size_t fewest, uint64_t largest)
{
    return has_any(port, MQY_PORT_COPIES_BLOCKS) && has_pieces(work, fewest, largest);
}

/* The workers would have to wait on the host for a source's writers, where a stream waits on the device. */
static size_t fewest_for_workers(const copy_site *site)
{
    return site->source == BYTES_AFTER_DEPENDENCIES ? FEWEST_WORTH_HOLDING : FEWEST_WORTH_WORKERS;
}

static bool pieces_gain_by_staging(const move *work, const mqy_port *port, const copy_site *site)
{
    return has_pieces_for(port, work, fewest_for_workers(site), LARGEST_WORTH_STAGING);
}

bool copy_path_lists_in_slots(const move *work)
{
    return has_pieces(work, FEWEST_LISTED, LARGEST_WORTH_STAGING);
}

bool copy_path_has_kernel_for_slots(const move *work, const mqy_port *port)
{
    return has_pieces_for(port, work, FEWEST_LISTED, LARGEST_WORTH_STAGING);
}

/* For ends that the port's kernel reaches. */
static copy_path by_kernel_if_it_pays(const move *work, const copy_site *site, uint64_t largest)
{
    const mqy_port *port = move_port(work);
    if (port == site->port && site->can_bounce && has_pieces_for(port, work, FEWEST_LISTED, largest))
        return by(ROUTE_LISTED, RUN_ON_STREAM);
    return has_pieces_for(port, work, fewest_for_workers(site), largest)
               ? by(ROUTE_LIST_STAGED, RUN_ON_HOST)
               : on_its_device(ROUTE_DIRECT, work, site);
}

/* Drivers have no exact fill for images. A pattern that no kernel takes is written from pageable memory. */
static copy_path of_fill(const move *work, const copy_site *site)
{
    const mqy_port *port = work->to.port;
    bool is_written = work->pattern_size > LONGEST_JOB_PATTERN;
    if ((is_written && !copy_path_allows_pageable(port)) || pieces_gain_by_staging(work, port, site))
        return STAGED;
    bool may_block =
        is_written && (work->pattern_size > MQY_SMALL_TRANSFER || has_any(port, MQY_PORT_WRITES_BLOCK));
    if (may_block && port == site->port)
        return by(ROUTE_DIRECT, RUN_WHEN_IDLE);
    return on_its_device(work->to.is_image ? ROUTE_SCRATCH : ROUTE_DIRECT, work, site);
}

/* NVIDIA's driver may skip a copy between the layers of one array. */
static copy_path within_device(const move *work, const copy_site *site)
{
    bool needs_scratch =
        work->to.is_image && work->from.is_image ? work->from.is_same_array : needs_packing(work);
    if (needs_scratch)
        return on_its_device(ROUTE_SCRATCH, work, site);
    bool is_shared = work->to.is_shared || work->from.is_shared;
    return by_kernel_if_it_pays(work, site, is_shared ? LARGEST_LISTED_ON_LINK : UINT64_MAX);
}

static copy_path between_devices(const move *work, const copy_site *site)
{
    bool is_from_peer = work->to.port == site->port && (site->reach & work->from.devices);
    if (pieces_gain_by_staging(work, work->to.port, site) &&
        pieces_gain_by_staging(work, work->from.port, site))
        return STAGED;
    return is_from_peer && work->extent.height == 1 && !move_has_image(work) ? by(ROUTE_DIRECT, RUN_ON_STREAM)
                                                                             : STAGED;
}

static copy_path of_small_pageable_write(const move *work, const copy_site *site)
{
    const mqy_port *port = site->port;
    bool can_bounce = site->can_bounce && !work->pieces;
    if (!copy_path_allows_pageable(port))
        return can_bounce ? by(ROUTE_BOUNCED, RUN_WHEN_IDLE) : STAGED;
    if (has_any(port, MQY_PORT_WRITES_BLOCK))
        return by(ROUTE_DIRECT, RUN_WHEN_IDLE);
    if (site->source == BYTES_READY || has_any(port, MQY_PORT_WRITES_IN_ORDER))
        return by(ROUTE_DIRECT, RUN_ON_STREAM);
    if (site->source == BYTES_AFTER_DEPENDENCIES)
        return by(ROUTE_DIRECT, RUN_WHEN_CALM);
    return can_bounce && has_any(port, MQY_PORT_CALLS_HOST | MQY_PORT_PAUSES_STREAMS)
               ? by(ROUTE_BOUNCED, RUN_ON_STREAM)
               : by(ROUTE_DIRECT, RUN_WHEN_IDLE);
}

static bool gains_by_staging(const move *work, const copy_site *site)
{
    const mqy_port *port = site->port;
    return move_size(work) > min_u64(LARGEST_UNSTAGED, 2 * port->slot_size) ||
           work->extent.height * work->extent.depth > MOST_UNSTAGED_ROWS ||
           pieces_gain_by_staging(work, port, site);
}

/* Drivers block on pageable memory: in any read, and in large writes once their own staging is full. */
static copy_path with_pageable(const move *work, const copy_site *site)
{
    const mqy_port *port = site->port;
    bool writes = work->to.port != NULL;
    if (move_port(work) != port || gains_by_staging(work, site) ||
        (has_any(port, MQY_PORT_PACKED_PAGEABLE_RECTS) &&
         end_has_gaps(writes ? &work->from : &work->to, work->extent)))
        return STAGED;
    if (writes && is_small(work))
        return of_small_pageable_write(work, site);
    if (!copy_path_allows_pageable(port))
        return STAGED;
    bool needs_idle = !writes || has_any(port, MQY_PORT_WRITES_BLOCK);
    copy_path path = by(ROUTE_DIRECT, needs_idle ? RUN_WHEN_IDLE : RUN_WHEN_CALM);
    path.settles = !writes && has_any(port, MQY_PORT_WRITES_EARLY);
    return path;
}

static copy_path with_pinned(const move *work, const copy_site *site)
{
    if (has_any(move_port(work), MQY_PORT_BLOCKS_CROSS_LINK))
        return by_kernel_if_it_pays(work, site, LARGEST_LISTED_ON_LINK);
    return pieces_gain_by_staging(work, move_port(work), site) ? STAGED
                                                               : on_its_device(ROUTE_DIRECT, work, site);
}

/* Whether a small pageable write could go to the driver right behind it, with no command of its own. */
static bool is_open_to_small_writes(const copy_site *site)
{
    const move write = {.extent = linear_extent(1)};
    copy_path path = of_small_pageable_write(&write, site);
    return path.route == ROUTE_DIRECT && path.mode == RUN_ON_STREAM;
}

/* A pageable copy has spent most of its time when its call returns. */
static copy_path across_link(const move *work, const copy_site *site)
{
    bool is_pinned = move_is_pinned(work);
    copy_path path = move_has_store(work) || needs_packing(work) ? STAGED
                     : is_pinned                                 ? with_pinned(work, site)
                                                                 : with_pageable(work, site);
    bool is_plain = path.route == ROUTE_DIRECT && !has_any(site->port, MQY_PORT_WRITES_BLOCK);
    path.is_brief = !is_pinned || move_size(work) <= LARGEST_BRIEF_ON_LINK;
    path.takes_more = work->to.port && path.mode == RUN_ON_STREAM && work->extent.height == 1 &&
                      !work->pieces && is_open_to_small_writes(site);
    path.trusts_pointer = is_plain && is_small(work) && (!work->to.port || path.mode == RUN_ON_STREAM);
    return path;
}

static copy_path off_link(const move *work, const copy_site *site)
{
    if (move_size(work) == 0)
        return by(ROUTE_HOST, RUN_ON_STREAM);
    if (!move_port(work))
        return by(ROUTE_HOST, is_small(work) && !move_has_store(work) ? RUN_WHEN_IDLE : RUN_ON_HOST);
    if (work->pattern)
        return of_fill(work, site);
    return work->to.port == work->from.port ? within_device(work, site) : between_devices(work, site);
}

copy_path copy_path_choose(const move *work, const copy_site *site)
{
    if (move_size(work) > 0 && !work->pattern && !work->to.port != !work->from.port)
        return across_link(work, site);
    copy_path path = off_link(work, site);
    path.is_brief = move_size(work) <= LARGEST_BRIEF_ON_DEVICE;
    return path;
}
