#include "transfer/files/file_path.h"

/* A kernel beats the driver's copies for this many segments, if they are that small on average. */
#define FEWEST_SCATTERED 8
#define LARGEST_SCATTERED (512 * KIB)
/* A shorter request gains too little from having the device to itself. */
#define SMALLEST_ALONE (64 * MIB)

enum {
    /* Fewer cannot keep even the copy engine busy. */
    FEWEST_WORKERS_TO_SHARE = 8,
    /* Pinning is serial in the kernel and the driver, so more workers than these copy faster. */
    MOST_WORKERS_FOR_MAPPING = 4
};

static bool may_scatter(const file_task *task, const mqy_port *port)
{
    bool must_copy = task->wants_copy_engine && !(port->engines.flags & MQY_ENGINES_DRIVER_PICKS);
    return !task->writes && (port->flags & MQY_PORT_SCATTERS) && port->engines.compute_count > 0 &&
           !must_copy;
}

static bool takes(const file_task *task, mqy_file_flags route, bool by_default)
{
    return task->forced_route ? task->forced_route == route : by_default;
}

file_path file_path_choose(const file_task *task, const mqy_port *port)
{
    bool has_device_alone = !task->expects_kernels && task->copy_size >= SMALLEST_ALONE;
    bool unpin_waits = (port->flags & MQY_PORT_UNPIN_WAITS) != 0;
    bool mapping_pays = task->workers <= MOST_WORKERS_FOR_MAPPING && (!unpin_waits || has_device_alone);
    bool kernels_read_slots = (port->flags & MQY_PORT_KERNELS_READ_SLOTS) != 0;
    return (file_path){
        .tries_storage = takes(task, MQY_FILE_ROUTE_DRIVER, (port->flags & MQY_PORT_HAS_STORAGE) != 0),
        .tries_mapping = !task->writes && (port->flags & MQY_PORT_PINS_FILES) &&
                         takes(task, MQY_FILE_ROUTE_MAPPED, mapping_pays),
        .watches_unpinning = unpin_waits && !task->forced_route,
        .scatters = may_scatter(task, port) && task->copy_count >= FEWEST_SCATTERED &&
                    task->copy_size / task->copy_count <= LARGEST_SCATTERED,
        .shares_link = may_scatter(task, port) && kernels_read_slots && has_device_alone &&
                       task->workers >= FEWEST_WORKERS_TO_SHARE,
        .kernels_read_slots = kernels_read_slots,
    };
}
