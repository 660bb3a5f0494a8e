/* A device selector. Its meaning does not depend on case or the order of its terms, and it selects no device
 * of an adapter that it does not want. */
#include "support.h"

#include "adapter_names.h"
#include "base/text.h"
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
    char *text;
    device_selector *selector;
    CHECK(asprintf(&text, "%s%s%s", first, joint, second) >= 0);
    CHECK(selector_parse(text, adapter_name_known, &selector) == MQY_OK);
    bool selected = selector_selects(selector, device);
    CHECK(!selected || selector_wants_adapter(selector, device->adapter, device->traits.kind));
    free(selector);
    free(text);
    return selected;
}

/* An index without its adapter may only come first, so such terms cannot be moved or repeated. */
static bool starts_with_index(const char *text)
{
    return strspn(text, TEXT_SPACES ";!") < strspn(text, TEXT_SPACES ";!0123456789") ||
           strcspn(text, ".") < strcspn(text, ":");
}

static void check_meaning(const char *selector, const mqy_device *device)
{
    bool selected = selects(selector, "", "", device);
    CHECK(!selects(selector, ";!", device->selector, device));
    CHECK(!selects(selector, ";", "!*", device));
    if (selected || !strchr(selector, '!'))
        CHECK(selects(selector, ";", device->selector, device));

    char *other = text_of((const uint8_t *)selector, strlen(selector));
    for (char *letter = other; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    CHECK(selects(other, "", "", device) == selected);
    if (!text_is_blank(selector) && !starts_with_index(selector)) {
        CHECK(selects(selector, " ; ", selector, device) == selected);
        char *rest = other;
        const char *first = strsep(&rest, ";");
        CHECK(selects(rest ? rest : "", ";", first, device) == selected);
    }
    free(other);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    device_selector *selector = NULL;
    mqy_result result = selector_parse(text, adapter_name_known, &selector);
    CHECK(result == MQY_OK ||
          (result == MQY_ERROR_INVALID_ARGUMENT && strstr(mqy_last_error(), "is not a device selector")));
    for (size_t i = 0; result == MQY_OK && i < COUNT_OF(devices); i++)
        check_meaning(text, &devices[i]);
    free(selector);
    free(text);
    return 0;
}
