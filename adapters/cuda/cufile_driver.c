#include "cufile_driver.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct user {
    const mqy_port *port;
    struct user *next;
} user;

cufile_library cufile;
const char *cufile_proc_folder = "/proc";

/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static user *users;               /* the driver is open while there are any */
static char lasting_failure[256]; /* once it is set, cuFile is not called again: each try is slow */

static bool proc_has(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", cufile_proc_folder, name);
    return access(path, R_OK) == 0;
}

bool cufile_has_kernel_driver(void)
{
    return proc_has("driver/nvidia-fs/version");
}

static const char *meaning_of(cufile_code code)
{
    switch (code) {
    case CUFILE_NO_DRIVER:
        return "nvidia-fs is not loaded, and compatibility mode is off";
    case CUFILE_UNSUPPORTED_PLATFORM:
    case CUFILE_UNSUPPORTED_GPU:
        return "no GPUDirect Storage on this machine";
    case CUFILE_UNSUPPORTED_FILE:
    case CUFILE_NOT_DIRECT:
    case CUFILE_NOT_REGISTERED:
        return "no GPUDirect Storage for this file";
    default:
        return NULL;
    }
}

mqy_result cufile_result(const char *function, cufile_status status)
{
    if (status.code == CUFILE_OK)
        return MQY_OK;
    if (status.code == CUFILE_CUDA_FAILED && status.cuda_result != CUDA_SUCCESS)
        return cuda_result(function, (CUresult)status.cuda_result);
    const char *meaning = meaning_of(status.code);
    if (meaning)
        return REFUSE(MQY_ERROR_UNSUPPORTED, "%s: %s (cuFile error %d)", function, meaning, (int)status.code);
    return REFUSE(MQY_ERROR_DRIVER, "%s: cuFile error %d; set " CUFILE_LOG_VARIABLE " for its log", function,
                  (int)status.code);
}

/* Only this variable keeps cuFile from creating ./cufile.log, which it does before it applies its parameters.
 * setenv may free the list under another thread's getenv, so a longer copy takes its place, and both stay. */
static bool discard_log_by_default(void)
{
    static char **extended __attribute__((used)); /* so that leak checkers find it after a later setenv */
    if (getenv(CUFILE_LOG_VARIABLE))
        return true;
    char **present = environ;
    size_t count = 0;
    while (present && present[count])
        count++;
    extended = calloc(count + 2, sizeof *extended);
    if (!extended)
        return false;
    for (size_t i = 0; i < count; i++)
        extended[i] = present[i];
    extended[count] = CUFILE_LOG_VARIABLE "=/dev/null";
    __atomic_store_n(&environ, extended, __ATOMIC_RELEASE);
    return true;
}

static mqy_result open_driver(void)
{
    static const char *const names[] = {EACH_CUFILE_FUNCTION(SYMBOL_NAME) NULL};
    if (!proc_has("modules"))
        return REFUSE(MQY_ERROR_UNSUPPORTED, "cuFile would never finish opening without /proc/modules");
    const char *missing = symbol_table_load(CUFILE_LIBRARY, names, &cufile);
    if (missing) {
        snprintf(lasting_failure, sizeof lasting_failure, "cuFile is not installed: %s", missing);
        return REFUSE(MQY_ERROR_UNSUPPORTED, "%s", lasting_failure);
    }
    if (!discard_log_by_default())
        return REFUSE_NO_MEMORY("cuFile's settings");
    cufile_status status = cufile.cuFileDriverOpen();
    if (status.code != CUFILE_OK)
        snprintf(lasting_failure, sizeof lasting_failure, "cuFile did not open: error %d", (int)status.code);
    return cufile_result("cuFileDriverOpen", status);
}

/* cuFile keeps buffers in the contexts that it has served, and would go on using them after a reset. */
static void note_resets(void)
{
    for (const user *each = users; each; each = each->next) {
        if (!cuda_is_alive(each->port))
            snprintf(lasting_failure, sizeof lasting_failure, "a context that cuFile had used was reset");
    }
}

/* With a port that is no user, the list's end. */
static user **link_to(const mqy_port *port)
{
    user **link = &users;
    while (*link && (*link)->port != port)
        link = &(*link)->next;
    return link;
}

static mqy_result join_locked(const mqy_port *port)
{
    note_resets();
    if (lasting_failure[0])
        return REFUSE(MQY_ERROR_UNSUPPORTED, "%s", lasting_failure);
    if (*link_to(port))
        return MQY_OK;
    user *added = malloc(sizeof *added);
    if (!added)
        return REFUSE_NO_MEMORY("a user of cuFile");
    mqy_result result = users ? MQY_OK : open_driver();
    if (result != MQY_OK) {
        free(added);
        return result;
    }
    *added = (user){port, users};
    users = added;
    return MQY_OK;
}

mqy_result cufile_join(const mqy_port *port)
{
    pthread_mutex_lock(&lock);
    mqy_result result = join_locked(port);
    pthread_mutex_unlock(&lock);
    return result;
}

void cufile_leave(const mqy_port *port)
{
    pthread_mutex_lock(&lock);
    user **link = link_to(port);
    user *left = *link;
    if (left) {
        note_resets();
        *link = left->next;
        free(left);
        if (!users && !lasting_failure[0])
            (void)IN_CONTEXT(port, cufile_result("cuFileDriverClose", cufile.cuFileDriverClose_v2()));
    }
    pthread_mutex_unlock(&lock);
}
