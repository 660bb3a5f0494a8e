/* memquay load. */
#include "base/text.h"
#include "options.h"
#include "output.h"
#include "save.h"
#include "verify.h"

#include <unistd.h>

static mqy_result report(const options *given, const target *device, const loaded_checkpoint *loaded,
                         double seconds)
{
    const mqy_checkpoint_info *info = &loaded->info;
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(device->context, &stats));
    double rate = (double)info->size / seconds / 1e9;
    const char *route = info->route ? info->route : "nothing to read";
    if (given->json)
        return print_json(json_pack("{so ss sI sI sI sI sI sf sf so sb so}", "path", json_text(given->path),
                                    "device", device->info.selector, "files", (json_int_t)info->file_count,
                                    "tensors", (json_int_t)info->tensor_count, "bytes",
                                    (json_int_t)info->size, "device_bytes", (json_int_t)stats.device_bytes,
                                    "staging_bytes", (json_int_t)stats.staging_bytes, "seconds", seconds,
                                    "gb_per_second", rate, "route", json_text(route), "verified",
                                    given->verify, "saved", json_text(given->save)));

    printf("Loaded %zu tensor%s from %zu file%s onto %s (%s)\n", info->tensor_count,
           info->tensor_count == 1 ? "" : "s", info->file_count, info->file_count == 1 ? "" : "s",
           device->info.selector, device->info.name);
    printf("  read      %s (%" PRIu64 " bytes)\n", format_bytes(info->size).text, info->size);
    printf("  on device %s\n", format_bytes(stats.device_bytes).text);
    printf("  time      %.3f s\n", seconds);
    printf("  rate      %.2f GB/s\n", rate);
    printf("  route     %s\n", route);
    if (given->verify)
        printf("  verified  every byte matches\n");
    if (given->save) {
        printf("  saved     ");
        text_print(stdout, given->save);
        putchar('\n');
    }
    return MQY_OK;
}

static mqy_result load_onto(const options *given, const target *device, loaded_checkpoint *loaded)
{
    double start = seconds_now();
    TRY(loaded_create(device, given->path, given->type, isatty(STDERR_FILENO), loaded));
    double seconds = seconds_now() - start;
    if (given->verify)
        TRY(verify_checkpoint(loaded));
    if (given->save)
        TRY(save_checkpoint(loaded, given->save));
    return report(given, device, loaded, seconds);
}

mqy_result run_load(const options *given)
{
    target device;
    loaded_checkpoint loaded = {0};
    mqy_result result = target_open(given->device, &device);
    if (result == MQY_OK)
        result = load_onto(given, &device, &loaded);
    loaded_release(&loaded);
    target_close(&device);
    return result;
}
