/* How every test program reports: it appends lines to the file that MEMQUAY_RESULTS names, if that is set.
 * docs/conformance.md has the format. */
#ifndef MEMQUAY_CONFORMANCE_RESULTS_H
#define MEMQUAY_CONFORMANCE_RESULTS_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RESULTS_VARIABLE "MEMQUAY_RESULTS"

#define RESULT_STARTED "started"
#define RESULT_PASSED "passed"
#define RESULT_FAILED "failed"
#define RESULT_UNSUPPORTED "unsupported" /* the device lacks a feature, which the detail names */
#define RESULT_SKIPPED "skipped"         /* the machine lacks something */

/* Each line is one write, so processes can share the file, and a crash loses nothing. */
static inline void write_result(const char *group, const char *result, const char *test, const char *detail)
{
    const char *path = getenv(RESULTS_VARIABLE);
    if (!path || !path[0])
        return;
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0 || dprintf(file, "%s\t%s\t%s\t%s\n", group, result, test, detail) < 0 || close(file) != 0) {
        perror(path);
        _exit(EXIT_FAILURE);
    }
}

#endif
