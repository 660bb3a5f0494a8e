/* The hardware that the driver can pretend to be. */
#include "level_zero/driver.h"

#include <stdio.h>
#include <stdlib.h>

#define ALMOST_4_GIB (4 * GIB - 8 * KIB)

#define LIKE_DG2                                                               \
    .groups = {{"compute", true, 4, LONGEST_PATTERN}, {"main", false, 1, 16}}, \
    .largest_allocation = ALMOST_4_GIB, .has_images = true, .has_imports = true

static const profile profiles[] = {
    {.name = "dg2", .devices = 1, LIKE_DG2, .imports_read_only_pages = true, .release = RELEASE_26_27},
    {.name = "pvc",
     .devices = 1,
     .sub_devices = 2,
     .groups = {{"compute", true, 4, LONGEST_PATTERN}, {"main", false, 1, 1}, {"link", false, 7, 1}},
     .largest_allocation = 8 * GIB,
     .has_short_host_blits = true,
     .release = RELEASE_26_27},
    {.name = "integrated",
     .devices = 1,
     .groups = {{"compute", true, 1, LONGEST_PATTERN}, {"main", false, 1, 4}},
     .largest_allocation = ALMOST_4_GIB,
     .is_integrated = true,
     .has_images = true,
     .has_imports = true,
     .release = RELEASE_22_43},
    {.name = "peers", .devices = 2, LIKE_DG2, .has_peer_access = true, .release = RELEASE_26_27},
    {.name = "strangers", .devices = 2, LIKE_DG2, .release = RELEASE_22_43},
};

/* Whether the text is the profile's name, alone or with @ and a build number. */
static bool names(const char *text, const profile *hardware, uint32_t *release)
{
    size_t length = strlen(hardware->name);
    if (strncmp(text, hardware->name, length) != 0)
        return false;
    char *rest = (char *)text + length;
    *release = *rest == '@' ? (uint32_t)strtoul(rest + 1, &rest, 10) : hardware->release;
    return *rest == '\0' && *release > 0;
}

const profile *profile_from_environment(uint32_t *release)
{
    const char *name = getenv("MEMQUAY_ZE_PROFILE");
    if (!name || !*name)
        name = profiles[0].name;
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        if (names(name, &profiles[i], release))
            return &profiles[i];
    fprintf(stderr, "software driver: MEMQUAY_ZE_PROFILE is \"%s\", but the profiles are:", name);
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        fprintf(stderr, " %s", profiles[i].name);
    fputc('\n', stderr);
    return NULL;
}

uint32_t profile_group_count(const profile *hardware)
{
    uint32_t count = 0;
    while (count < MOST_GROUPS && hardware->groups[count].queues > 0)
        count++;
    return count;
}
