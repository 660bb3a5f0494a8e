#include "progress.h"

#include "interrupt.h"
#include "output.h"

#include <unistd.h>

#define SECONDS_BETWEEN_DRAWINGS 0.05

static void draw(const progress *bar)
{
    static const char full[] = "########################################";
    int width = (int)sizeof full - 1;
    double part = bar->total > 0 ? (double)bar->done / (double)bar->total : 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %s of %s\033[K", width, (int)(part * width), full, 100 * part,
            format_bytes(bar->done).text, format_bytes(bar->total).text);
}

progress progress_start(uint64_t total)
{
    return (progress){.total = total, .is_shown = isatty(STDERR_FILENO)};
}

int progress_advance(void *user, uint64_t bytes)
{
    progress *bar = user;
    bar->done += bytes;
    if (bar->is_shown && seconds_now() - bar->drawn_at >= SECONDS_BETWEEN_DRAWINGS) {
        draw(bar);
        bar->drawn_at = seconds_now();
    }
    return bar->is_abandoned || interrupt_check() != MQY_OK;
}

mqy_result progress_end(const progress *bar, mqy_result result)
{
    if (bar->drawn_at > 0)
        fputs("\r\033[K", stderr);
    if (result == MQY_OK || result == MQY_ERROR_CANCELLED)
        TRY(interrupt_check());
    return result;
}
