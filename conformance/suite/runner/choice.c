#include "choice.h"

#include "results.h"
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <stdio.h>
#include <stdlib.h>

static bool are_devices_required;

bool topic_is_for(const topic *candidate, const char *adapter)
{
    return !candidate->adapter || strcmp(candidate->adapter, adapter) == 0;
}

const topic *find_topic(const char *name, const char *adapter)
{
    for (const topic *each = topics; each < topics + topic_count; each++) {
        if (strcmp(each->name, name) == 0 && (!adapter || topic_is_for(each, adapter)))
            return each;
    }
    return NULL;
}

void require_devices(void)
{
    are_devices_required = true;
}

static int skip_topic(const char *name, const char *reason)
{
    printf("%s %s on %s: %s\n", are_devices_required ? "FAILED" : "SKIPPED", name, the.selector, reason);
    char detail[256];
    snprintf(detail, sizeof detail, "%s: %s", the.selector, reason);
    write_result(name, are_devices_required ? RESULT_FAILED : RESULT_SKIPPED, "*", detail);
    mqy_adapter_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_adapter_describe(i, &info) == MQY_OK; i++) {
        if (info.skip_reason)
            printf("  adapter %s: %s\n", info.name, info.skip_reason);
    }
    return are_devices_required ? EXIT_FAILURE : EXIT_SKIPPED;
}

int choose_device(const char *name)
{
    size_t count;
    mqy_result result = mqy_device_list(the.partners_selector, NULL, 0, &count);
    if (result == MQY_OK)
        result = mqy_device_list(the.selector, &the.device, 1, &count);
    if (result != MQY_OK && result != MQY_ERROR_NOT_FOUND) { /* that is an adapter's missing file */
        fprintf(stderr, "memquay-conformance: %s\n", mqy_last_error());
        return EXIT_USAGE;
    }
    if (count == 0)
        return skip_topic(name, "no such device");
    return lacks_read(device_info(the.device).adapter) ? EXIT_SUCCESS : EXIT_USAGE;
}

int choose_topic(const char *name, const topic **chosen)
{
    int status = choose_device(name);
    if (status != EXIT_SUCCESS)
        return status;
    *chosen = find_topic(name, device_info(the.device).adapter);
    if (!*chosen)
        return skip_topic(name, "the topic is for another adapter");
    if ((*chosen)->kind == TWO_DEVICES && list_partners(&the.partner, 1) == 0)
        return skip_topic(name, "no other device to pair it with; see --with and MQY_ADAPTERS");
    return EXIT_SUCCESS;
}

int judge_topic(const topic *ended, test_counts counts)
{
    if (counts.failed > 0 || counts.passed + counts.unsupported + counts.skipped == 0)
        return EXIT_FAILURE;
    if (counts.passed > 0 || !lacks_are_declared())
        return EXIT_SUCCESS;
    feature subject = topic_subject(ended);
    bool is_declared = subject < FEATURE_COUNT && is_declared_lacking(subject);
    return is_declared || counts.unsupported == 0 ? EXIT_SKIPPED : EXIT_FAILURE;
}

void print_heading(const char *name, bool with_partners)
{
    mqy_device_info info = device_info(the.device);
    printf("%s on %s (%s)%s%s\n", name, info.selector, info.name, with_partners ? ", with " : "",
           with_partners ? the.partners_selector : "");
}
