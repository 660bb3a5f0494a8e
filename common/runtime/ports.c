#include "runtime/ports.h"

#include "base/log.h"
#include "transfer/staging.h"

typedef struct shared_port {
    staged_port staged;
    const mqy_device *device;
    size_t contexts;
    struct shared_port *next;
} shared_port;

/* Guards the list and its counts. */
static latch lock = {.rank = RANK_PORTS};
static shared_port *open_ports;

static mqy_result find_or_open(const mqy_device *device, void *borrowed_context, shared_port **found)
{
    for (*found = open_ports; *found; *found = (*found)->next) {
        mqy_port *port = &(*found)->staged.watched.port;
        if ((*found)->device == device && port->borrowed_context == borrowed_context &&
            PORT_CALL(check, port, NULL) == MQY_OK)
            return MQY_OK;
    }
    shared_port *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY("a device");
    mqy_result result =
        staged_port_open(&opened->staged, device->table, device->index, &device->traits, borrowed_context);
    if (result != MQY_OK) {
        free(opened);
        return FAIL(result, "cannot open %s: %s", device->selector, mqy_last_error());
    }
    log_line(MQY_LOG_INFO, "opened %s, with staging slots of %" PRIu64 " bytes", device->selector,
             opened->staged.watched.port.slot_size);
    opened->device = device;
    opened->next = open_ports;
    open_ports = opened;
    *found = opened;
    return MQY_OK;
}

mqy_result port_acquire(const mqy_device *device, void *borrowed_context, mqy_port **port)
{
    shared_port *shared;
    latch_lock(&lock);
    mqy_result result = find_or_open(device, borrowed_context, &shared);
    if (result == MQY_OK) {
        shared->contexts++;
        *port = &shared->staged.watched.port;
    }
    latch_unlock(&lock);
    return result;
}

void port_release(mqy_port *port)
{
    shared_port *shared = (shared_port *)port;
    latch_lock(&lock);
    bool last = --shared->contexts == 0;
    if (last) {
        shared_port **link = &open_ports;
        while (*link != shared)
            link = &(*link)->next;
        *link = shared->next;
    }
    latch_unlock(&lock);
    if (last) {
        staged_port_close(&shared->staged);
        free(shared);
    }
}
