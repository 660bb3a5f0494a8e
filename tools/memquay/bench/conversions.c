/* The rows for conversions on the host: one thread, from memory to memory. */
#include "row.h"

#include "kernels/convert_host.h"
#include "kernels/convert_reference.h"

#define ALIGNMENT (4 * KIB)

/* Aligned like the source. A few bytes off, memcpy runs at a third of its rate on some processors. */
static char *destination(const bench *self)
{
    return self->pageable + -(uintptr_t)self->pageable % ALIGNMENT;
}

/* It still fits there when it is twice as wide. */
static uint64_t source_size(const bench *self)
{
    return min_u64(self->copy_size / 2 / ALIGNMENT * ALIGNMENT - ALIGNMENT, 256 * MIB);
}

static mqy_result check_conversion(const bench *self, const type_pair *pair)
{
    size_t to_size = pair_to_size(pair);
    for (uint64_t i = 0, count = source_size(self) / pair_from_size(pair); i < count; i++) {
        element_bits bits = convert_reference(pair, self->mapped, i);
        if (memcmp(destination(self) + i * to_size, &bits, to_size) != 0)
            return FAIL(MQY_ERROR_IO, "element %" PRIu64 " is wrong", i);
    }
    return MQY_OK;
}

static mqy_result trial_conversion(const bench *self, bool check, double *seconds)
{
    const type_pair *pair = self->setup;
    if (check)
        memset(destination(self), 's', 2 * source_size(self));
    double start = seconds_now();
    convert_on_host(destination(self), pair->to, self->mapped, pair->from, source_size(self));
    *seconds = seconds_now() - start;
    return check ? check_conversion(self, pair) : MQY_OK;
}

static mqy_result trial_memcpy(const bench *self, bool check, double *seconds)
{
    double start = seconds_now();
    memcpy(destination(self), self->mapped, source_size(self));
    *seconds = seconds_now() - start;
    return check ? bench_compare(self, destination(self), 0, source_size(self)) : MQY_OK;
}

static row conversion_row(const bench *self, const char *name, const type_pair *pair)
{
    return (row){name, "memcpy", source_size(self), trial_conversion, trial_memcpy, .setup = pair};
}

mqy_result run_conversions(report *out)
{
#define CONVERSION_ROW(from, to) \
    conversion_row(out->bench, #from " to " #to " on one host core", &(type_pair){TYPE_PAIR(from, to)})
    const row rows[] = {CONVERSION_ROW(F32, BF16), CONVERSION_ROW(BF16, F32), CONVERSION_ROW(F32, F16),
                        CONVERSION_ROW(F16, BF16), CONVERSION_ROW(F8_E4M3, BF16)};
#undef CONVERSION_ROW
    return report_rows(out, rows, COUNT_OF(rows));
}
