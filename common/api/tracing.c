/* The trace layer's table. It shows each call on its thread, and so names what the call causes further in. */
#include "api/layers.h"
#include "base/process.h"
#include "base/trace.h"

typedef struct traced_call {
    const char *outer; /* the caller's code may run inside a call */
    uint64_t start_ns;
} traced_call;

static const mqy_api *inner;

static traced_call enter(const char *name)
{
    traced_call self = {trace_call, process_now_ns()};
    trace_call = name;
    return self;
}

/* A loop that polls would fill the file. */
static mqy_result leave(traced_call self, mqy_result result)
{
    if (result != MQY_NOT_READY) {
        trace_arguments arguments = {0};
        trace_add_text(&arguments, "failure", result == MQY_OK ? NULL : mqy_last_error());
        trace_slice(&(trace_event){"call", trace_call, trace_thread_track(), self.start_ns, process_now_ns(),
                                   &arguments});
    }
    trace_call = self.outer;
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TRACE_CALL(name, parameters, arguments, roles) \
    static mqy_result traced_##name parameters         \
    {                                                  \
        traced_call self = enter("mqy_" #name);        \
        return leave(self, inner->name arguments);     \
    }
#define TRACE_RELEASE(type)                                 \
    static void traced_##type##_release(mqy_##type *handle) \
    {                                                       \
        traced_call self = enter("mqy_" #type "_release");  \
        inner->type##_release(handle);                      \
        leave(self, MQY_OK);                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

EACH_CALL(TRACE_CALL)
EACH_COUNTED(TRACE_RELEASE)

const mqy_api *tracing_wrap(const mqy_api *next)
{
    static mqy_api table;
    inner = next;
    table = *next;
#define SET_CALL(name, ...) table.name = traced_##name;
#define SET_RELEASE(type) table.type##_release = traced_##type##_release;
    EACH_CALL(SET_CALL)
    EACH_COUNTED(SET_RELEASE)
    return &table;
}
