/* memquay load. */
#include "base/text.h"
#include "interrupt.h"
#include "options.h"
#include "output.h"
#include "save.h"
#include "verify.h"

static size_t count_whole_tensors(const loaded_checkpoint *loaded)
{
    size_t count = 0;
    for (size_t i = 0; i < loaded->info.tensor_count; i++)
        count += loaded->desc.slice_count > 1 ? !loaded_is_cut(loaded, i)
                                              : loaded->tensors[i].rank <= loaded->desc.slice_dimension;
    return count;
}

/* Those of a floating type that were not converted. */
static size_t count_quantized(const loaded_checkpoint *loaded)
{
    size_t count = 0;
    for (size_t i = 0; loaded->desc.type != MQY_DTYPE_BYTES && i < loaded->info.tensor_count; i++)
        count += loaded->tensors[i].type != MQY_DTYPE_BYTES && loaded->tensors[i].type != loaded->desc.type;
    return count;
}

static json_t *json_shard(const options *given, const loaded_checkpoint *loaded)
{
    if (given->shard_count == 0)
        return json_null();
    return json_pack("{sI sI sI sI}", "index", (json_int_t)given->shard_index, "count",
                     (json_int_t)given->shard_count, "dimension", (json_int_t)given->shard_dimension,
                     "whole_tensors", (json_int_t)count_whole_tensors(loaded));
}

static void print_shard(const options *given, const loaded_checkpoint *loaded)
{
    size_t whole = count_whole_tensors(loaded);
    printf("  shard     %" PRIu64 "/%" PRIu64 " along dimension %" PRIu64, given->shard_index,
           given->shard_count, given->shard_dimension);
    if (whole > 0)
        printf("; %zu %s", whole,
               whole == 1 ? "tensor lacks it or is a shared scale, and is whole"
                          : "tensors lack it or are shared scales, and are whole");
    putchar('\n');
}

static mqy_result report(const options *given, const target *device, const loaded_checkpoint *loaded,
                         double seconds)
{
    const mqy_checkpoint_info *info = &loaded->info;
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(device->context, &stats));
    double rate = (double)loaded->size / seconds / 1e9;
    const char *route = info->route ? info->route : "nothing to read";
    size_t quantized = count_quantized(loaded);
    if (given->json)
        return print_json(
            json_pack("{so ss sI sI sI sI sI sf sf so sb so so sI}", "path", json_text(given->path), "device",
                      device->info.selector, "files", (json_int_t)info->file_count, "tensors",
                      (json_int_t)info->tensor_count, "bytes", (json_int_t)loaded->size, "device_bytes",
                      (json_int_t)stats.device_bytes, "staging_bytes", (json_int_t)stats.staging_bytes,
                      "seconds", seconds, "gb_per_second", rate, "route", json_text(route), "verified",
                      given->verify, "saved", json_text(given->save), "shard", json_shard(given, loaded),
                      "kept_quantized", (json_int_t)quantized));

    printf("Loaded %zu tensor%s from %zu file%s onto %s (%s)\n", info->tensor_count,
           info->tensor_count == 1 ? "" : "s", info->file_count, info->file_count == 1 ? "" : "s",
           device->info.selector, device->info.name);
    if (given->shard_count > 0)
        print_shard(given, loaded);
    if (quantized > 0)
        printf("  kept      the types of quantized weights and their scales: %zu tensor%s\n", quantized,
               quantized == 1 ? "" : "s");
    printf("  read      %s (%" PRIu64 " bytes)\n", format_bytes(loaded->size).text, loaded->size);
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
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc,
                                     .type = given->type,
                                     .flags = given->fixed_addresses ? MQY_CHECKPOINT_FIXED_ADDRESSES : 0,
                                     .slice_index = given->shard_index,
                                     .slice_count = given->shard_count,
                                     .slice_dimension = given->shard_dimension};
    interrupt_watch();
    double start = seconds_now();
    TRY(loaded_create(device, given->path, &desc, true, loaded));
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
