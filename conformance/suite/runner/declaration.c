/* A declaration that is no longer true would excuse the feature's next loss. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

static void check(feature which, bool has_it)
{
    if (!has_it && lacks_are_declared() && !is_declared_lacking(which))
        UNSUPPORTED(which);
    if (has_it && is_declared_lacking(which))
        fail_msg("%s says that %s lacks \"%s\", but the device has that", lacks_file(), lacks_profile(),
                 feature_name(which));
}

static bool allocates(mqy_pointer_kind kind)
{
    void *pointer;
    mqy_result result = mqy_pointer_allocate(the.context, the.device, kind, 1, &pointer);
    if (result == MQY_ERROR_UNSUPPORTED)
        return false;
    OK(result);
    OK(mqy_pointer_free(the.context, pointer));
    return true;
}

static bool has_timestamps(void)
{
    mqy_queue *queue;
    mqy_queue_desc desc = {.struct_size = sizeof desc, .flags = MQY_QUEUE_PROFILING};
    mqy_result result = mqy_queue_create(the.context, the.device, &desc, &queue);
    if (result == MQY_ERROR_UNSUPPORTED)
        return false;
    OK(result);
    mqy_queue_release(queue);
    return true;
}

TEST(the_declaration_agrees_with_what_the_device_says_of_itself)
{
    void *native_context;
    OK(mqy_context_native(the.context, the.device, &native_context));
    check(FEATURE_NATIVE_CONTEXT, native_context != NULL);
    check(FEATURE_IMAGES, (device_info(the.device).flags & MQY_DEVICE_IMAGES) != 0);
    check(FEATURE_PAGING, (device_info(the.device).flags & MQY_DEVICE_PAGING) != 0);
    check(FEATURE_SHARING, (device_info(the.device).flags & MQY_DEVICE_SHARING) != 0);
    check(FEATURE_INTEGRATED, device_is_integrated());
    check(FEATURE_ADDRESSES, allocates(MQY_POINTER_DEVICE));
    check(FEATURE_SHARED_MEMORY, allocates(MQY_POINTER_SHARED));
    check(FEATURE_TIMESTAMPS, has_timestamps());
}

int run_declaration(void)
{
    const struct CMUnitTest tests[] = {CASE(the_declaration_agrees_with_what_the_device_says_of_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
