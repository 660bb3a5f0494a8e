#include "transfer/files/stamp.h"

#include "base/process.h"
#include "base/regular_file.h"

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS (1000 * MILLISECOND_NS)
#define LONGEST_CLOCK_LAG_NS (20 * MILLISECOND_NS) /* of the coarse clock behind the fine one */

mqy_result file_stamp_take(int descriptor, const char *path, file_stamp *stamp)
{
    struct stat status;
    TRY(regular_file_status(descriptor, path, &status));
    *stamp = (file_stamp){(uint64_t)status.st_size, status.st_mtim};
    return MQY_OK;
}

bool file_stamps_equal(const file_stamp *a, const file_stamp *b)
{
    return a->size == b->size && a->modified.tv_sec == b->modified.tv_sec &&
           a->modified.tv_nsec == b->modified.tv_nsec;
}

/* The coarsest step that the time may have been rounded to. FAT counts even seconds. */
static int64_t step_of(struct timespec time)
{
    if (time.tv_nsec == 0)
        return time.tv_sec % 2 == 0 ? 2 * SECOND_NS : SECOND_NS;
    int64_t step = 1;
    while (time.tv_nsec % (10 * step) == 0)
        step *= 10;
    return step;
}

/* Linux stamps files by its coarse clock. A time ahead of that is from a finer one, which tells writes apart
 * unless it has been rounded, or else from another machine's, for which there is no waiting. */
static bool is_current(struct timespec time, int64_t step_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (time.tv_sec > now.tv_sec + 1 || time.tv_sec < now.tv_sec - 2)
        return false;
    int64_t age_ns = (now.tv_sec - time.tv_sec) * SECOND_NS + now.tv_nsec - time.tv_nsec;
    return age_ns >= (step_ns >= MILLISECOND_NS ? -LONGEST_CLOCK_LAG_NS : 0) && age_ns < step_ns;
}

bool file_stamp_sharpen(int descriptor, const file_stamp *stamp)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    return is_current(stamp->modified, 1) && futimens(descriptor, times) == 0;
}

bool file_stamp_is_current(const file_stamp *stamp)
{
    return is_current(stamp->modified, step_of(stamp->modified));
}

void file_stamp_outwait(const file_stamp *stamp, uint64_t longest_ns)
{
    int64_t step_ns = (int64_t)min_u64((uint64_t)step_of(stamp->modified), longest_ns);
    backoff wait = {0};
    while (is_current(stamp->modified, step_ns))
        backoff_pause(&wait);
}
