#include "seeds.h"

#include "suite/support/fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_SEEDS = 200
};

seed_range seeds_choose(unsigned cost)
{
    const char *text = getenv("MEMQUAY_MODEL_SEEDS");
    if (!text || !*text)
        return (seed_range){0, divide_up(USUAL_SEEDS, cost)};
    char *end;
    uint64_t first = strtoull(text, &end, 10);
    uint64_t count = end > text && *end == ':' ? strtoull(end + 1, &end, 10) : 0;
    if (count == 0 || *end || strchr(text, '-'))
        fail_msg("MEMQUAY_MODEL_SEEDS is \"%s\"; give first:count, such as 1000:50", text);
    return (seed_range){first, divide_up(count, cost)};
}

uint64_t seeds_announce(const seed_range *self, uint64_t index)
{
    printf("%s%s%" PRIu64, index == 0 ? "seeds:" : "", index % 20 == 0 ? "\n  " : " ", self->first + index);
    fflush(stdout);
    return self->first + index;
}
