/* A device selector. Its form does not depend on the device, nor its meaning on case or the order of its
 * terms. */
#include "support.h"

#include "selector.h"

#include <ctype.h>
#include <stdio.h>

static mqy_device devices[] = {
    {.adapter = "host", .selector = "host:0", .traits.kind = MQY_DEVICE_CPU},
    {.adapter = "cuda", .selector = "cuda:1", .number = 1, .traits.kind = MQY_DEVICE_GPU},
    {.adapter = "level_zero", .selector = "level_zero:0", .traits.kind = MQY_DEVICE_GPU},
    {.adapter = "level_zero",
     .selector = "level_zero:0.1",
     .number = 1,
     .parent = &devices[2],
     .traits.kind = MQY_DEVICE_GPU},
};

static bool selects(const char *first, const char *joint, const char *second, const mqy_device *device)
{
    char *selector;
    bool selected;
    CHECK(asprintf(&selector, "%s%s%s", first, joint, second) >= 0);
    CHECK(selector_match(selector, device, &selected) == MQY_OK);
    free(selector);
    return selected;
}

static void check_meaning(const char *selector, const mqy_device *device)
{
    bool selected = selects(selector, "", "", device);
    CHECK(selects(selector, " ; ", selector, device) == selected);
    CHECK(!selects(selector, ";!", device->selector, device));
    CHECK(!selects("!*", ";", selector, device));
    if (selected || !strchr(selector, '!'))
        CHECK(selects(selector, ";", device->selector, device));

    char *other = text_of((const uint8_t *)selector, strlen(selector));
    for (char *letter = other; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    char *rest = other;
    const char *first = strsep(&rest, ";");
    CHECK(selects(rest ? rest : "", ";", first, device) == selected);
    free(other);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *selector = text_of(data, size);
    bool is_well_formed = selector_check(selector) == MQY_OK;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (is_well_formed) {
            check_meaning(selector, &devices[i]);
        } else {
            bool selected;
            mqy_set_last_error("none");
            CHECK(selector_match(selector, &devices[i], &selected) == MQY_ERROR_INVALID_ARGUMENT);
            CHECK(strstr(mqy_last_error(), "is not a device selector"));
        }
    }
    free(selector);
    return 0;
}
