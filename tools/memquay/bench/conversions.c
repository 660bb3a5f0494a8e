/* The rows for conversions on the host: one thread, from memory to memory. */
#include "row.h"

#include "kernels/convert_host.h"
#include "kernels/convert_kernel.h"

typedef struct type_pair {
    mqy_dtype from, to;
    int from_exponent_width, from_fraction_width, to_exponent_width, to_fraction_width;
} type_pair;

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
    size_t from_size = mqy_dtype_size(pair->from);
    size_t to_size = mqy_dtype_size(pair->to);
    for (uint64_t i = 0; i < source_size(self) / from_size; i++) {
        element_bits bits = 0;
        memcpy(&bits, self->mapped + i * from_size, from_size);
        bits = convert_element(bits, pair->from_exponent_width, pair->from_fraction_width,
                               pair->to_exponent_width, pair->to_fraction_width);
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

mqy_result run_conversions(report *out)
{
#define CONVERSION_ROW(from, to)                                                                   \
    {                                                                                              \
#from " to " #to " on one host core", "memcpy", source_size(out->bench), trial_conversion, \
            trial_memcpy, .setup = &(type_pair)                                                    \
        {                                                                                          \
            MQY_DTYPE_##from, MQY_DTYPE_##to, FORMAT_##from, FORMAT_##to                           \
        }                                                                                          \
    }
    const row rows[] = {CONVERSION_ROW(F32, BF16), CONVERSION_ROW(BF16, F32), CONVERSION_ROW(F32, F16),
                        CONVERSION_ROW(F16, BF16), CONVERSION_ROW(F8_E4M3, BF16)};
#undef CONVERSION_ROW
    return report_rows(out, rows, COUNT_OF(rows));
}
