/* The calls that link the checkpoint parser to the rest of the library. Without a context, they do nothing.
 */
#include "support.h"

#include <memquay/memquay.h>

void mqy_context_retain(mqy_context *context)
{
    CHECK(!context);
}

void mqy_context_release(mqy_context *context)
{
    CHECK(!context);
}

void mqy_file_release(mqy_file *file)
{
    CHECK(!file);
}

mqy_result mqy_file_open(mqy_context *context, const char *path, mqy_file_flags flags, mqy_file **file)
{
    (void)context;
    (void)path;
    (void)flags;
    (void)file;
    invariant_failed(__FILE__, __LINE__, "no file is opened for loading");
}

mqy_result mqy_file_describe(mqy_file *file, mqy_file_info *info)
{
    (void)file;
    (void)info;
    invariant_failed(__FILE__, __LINE__, "no file is described");
}
