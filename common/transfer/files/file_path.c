#include "transfer/files/file_path.h"

/* A kernel beats the driver's copies for this many segments, if they are that small on average. */
#define FEWEST_SCATTERED 8
#define LARGEST_SCATTERED (512 * KIB)
/* A shorter request gains too little from having the device to itself. */
#define SMALLEST_ALONE (64 * MIB)
/* A shorter one that is read once gains too little from pages that then stay pinned. */
#define SMALLEST_PINNED_FOR_GOOD (64 * MIB)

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

static bool pinning_pays(const file_task *task, const mqy_port *port)
{
    bool is_long = task->copy_size + task->convert_size >= SMALLEST_PINNED_FOR_GOOD;
    return task->is_repeated ||
           (task->workers <= MOST_WORKERS_FOR_MAPPING && (is_long || !(port->flags & MQY_PORT_UNPIN_WAITS)));
}

file_path file_path_choose(const file_task *task, const mqy_port *port)
{
    bool has_device_alone = !task->expects_kernels && task->copy_size >= SMALLEST_ALONE;
    bool kernels_read_slots = (port->flags & MQY_PORT_KERNELS_READ_SLOTS) != 0;
    bool can_map = !task->writes && (port->flags & MQY_PORT_PINS_FILES);
    bool pins_pages = can_map && takes(task, MQY_FILE_ROUTE_MAPPED, pinning_pays(task, port));
    return (file_path){
        .tries_storage = takes(task, MQY_FILE_ROUTE_DRIVER, (port->flags & MQY_PORT_HAS_STORAGE) != 0),
        .tries_mapping = pins_pages || (can_map && !task->forced_route && task->has_pinned_pages),
        .pins_pages = pins_pages,
        .keeps_pages = pins_pages && task->is_repeated,
        .tries_scratch = task->expects_kernels && task->convert_size > 0 &&
                         (port->flags & MQY_PORT_CONVERTS_ON_DEVICE) && port->engines.compute_count > 0,
        .scatters = may_scatter(task, port) && task->copy_count >= FEWEST_SCATTERED &&
                    task->copy_size / task->copy_count <= LARGEST_SCATTERED,
        .shares_link = may_scatter(task, port) && kernels_read_slots && has_device_alone &&
                       task->workers >= FEWEST_WORKERS_TO_SHARE,
        .kernels_read_slots = kernels_read_slots,
    };
}
