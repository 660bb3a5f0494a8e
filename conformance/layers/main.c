#include "remove_folder.h"
#include "results.h"
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    EXIT_SKIPPED = 77
};

static int run(const char *part)
{
    setenv("MQY_HOST_DEVICES", "2", 1);
    setenv("MQY_LAYERS", strcmp(part, "trace") == 0 ? "trace" : "validation", 1);
    setenv("MQY_TRACE_FILE", in_folder("trace.json"), 1);
    size_t count;
    if (mqy_device_list(the.selector, &the.devices[0], 1, &count) != MQY_OK || count == 0) {
        printf("SKIPPED %s on %s: no such device\n", part, the.selector);
        write_result(part, RESULT_SKIPPED, "*", "the layers' device is absent");
        return EXIT_SKIPPED;
    }
    OK(mqy_device_list("host:1", &the.devices[1], 1, &count));
    if (strcmp(part, "leak") == 0)
        return leak_and_exit();
    return (strcmp(part, "trace") == 0 ? run_trace() : run_validation()) > 0;
}

int main(int argc, char **argv)
{
    const char *parent = getenv("TMPDIR");
    snprintf(the.folder, sizeof the.folder, "%s/memquay-layers-XXXXXX", parent ? parent : "/tmp");
    if (argc != 3 || !mkdtemp(the.folder)) {
        fprintf(stderr,
                "usage: memquay-layers-test SELECTOR validation|trace, with a TMPDIR that it may write\n");
        return EXIT_USAGE;
    }
    the.selector = argv[1];
    int status = run(argv[2]);
    remove_folder(the.folder);
    return status;
}
