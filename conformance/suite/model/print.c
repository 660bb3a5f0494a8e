/* Prints a program, a step a line. Windows are named b0 (a buffer), i3 (an image) or s5 (a sub-buffer). */
#include "region.h"

#include <stdio.h>

static const char *const step_names[STEP_KINDS] = {"write",
                                                   "read",
                                                   "copy",
                                                   "write_rect",
                                                   "read_rect",
                                                   "copy_rect",
                                                   "image_write",
                                                   "image_read",
                                                   "image_copy",
                                                   "image_from_buffer",
                                                   "image_to_buffer",
                                                   "image_load",
                                                   "image_fill",
                                                   "fill",
                                                   "file_read",
                                                   "prefetch",
                                                   "discard",
                                                   "locate",
                                                   "map",
                                                   "acquire",
                                                   "close",
                                                   "launch",
                                                   "stall",
                                                   "resume",
                                                   "finish",
                                                   "settle",
                                                   "freeze",
                                                   "evict",
                                                   "set_priority",
                                                   "set_limit",
                                                   "share"};

static const char *const flag_names[FLAG_COUNT] = {"recorded", "fails",     "partial", "early",
                                                   "cancels",  "temporary", "strided", "by-file",
                                                   "callback", "as-blocks"};

static const char *const buffer_names[BUFFER_KINDS] = {"plain",          "initialised",
                                                       "host-allocated", "host-allocated, initialised",
                                                       "wrapped",        "wrapped, with a callback",
                                                       "file-backed",    "produced",
                                                       "adopted"};

static void print_name(unsigned window_index)
{
    if (window_index == HOST_WINDOW)
        printf("host");
    else
        printf("%c%u", window_index < BUFFERS ? 'b' : is_image(window_index) ? 'i' : 's', window_index);
}

static void print_plan(const buffer_plan *plan)
{
    if (plan->page_size > 0)
        printf("in pages of %" PRIu64 "%s, ", plan->page_size,
               plan->has_fixed_address ? " at a fixed address" : "");
    printf("%s%s%s%s\n", buffer_names[plan->kind],
           is_borrowed(plan->kind) && plan->misaligned ? ", misaligned" : "",
           plan->kernel_read_only ? ", read-only for kernels" : "",
           plan->skips_system_memory ? ", skips system memory" : "");
}

static void print_window(const program *self, unsigned index)
{
    const window *shown = &self->windows[index];
    printf("  ");
    print_name(index);
    printf(" = ");
    const buffer_plan *plan = &self->buffers[index < ROOTS ? index : 0];
    if (is_image(index)) {
        mqy_image_desc desc = image_as_planned(self, index);
        printf("%s, ", image_words(&desc));
        print_plan(plan);
    } else if (index < BUFFERS) {
        printf("%" PRIu64 " bytes, ", shown->size);
        print_plan(plan);
    } else {
        print_name(shown->parent);
        printf("[%" PRIu64 ", %" PRIu64 ")\n", shown->offset, shown->offset + shown->size);
    }
}

static void print_pixels(mqy_image_region pixels)
{
    printf(" %" PRIu64 "x%" PRIu64 "x%" PRIu64 " at (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")", pixels.width,
           pixels.height, pixels.depth, pixels.x, pixels.y, pixels.z);
}

static void print_region(const program *source, const step *owner, const region *self)
{
    print_name(self->window);
    if (!is_image(self->window))
        printf("[%" PRIu64 ", %" PRIu64 ")", self->offset, region_end(self));
    else if (is_image_command(owner->kind) || owner->kind == STEP_MAP)
        print_pixels(region_in_pixels(source, self));
    if (is_rect(owner->kind) && !is_image(self->window))
        printf(" as %" PRIu64 "x%" PRIu64 "x%" PRIu64 " with pitches %" PRIu64 " and %" PRIu64, self->width,
               self->height, self->depth, self->row_pitch, self->slice_pitch);
    bool is_access = owner->kind == STEP_MAP || owner->kind == STEP_ACQUIRE || owner->kind == STEP_LAUNCH;
    if (is_access)
        printf(" %s%s%s", self->access & MQY_ACCESS_READ ? "R" : "", region_writes(self) ? "W" : "",
               region_reads(self) ? "" : "D");
    if ((is_access && region_writes(self) && region_reads(self)) || (owner->flags & FLAG_PARTIAL))
        printf(" writing %" PRIu64, self->part);
}

static void print_step(const program *source, const step *self, size_t number)
{
    printf("  %3zu: q%u %s", number, self->queue, step_names[self->kind]);
    if (self->kind == STEP_MAP || self->kind == STEP_ACQUIRE || self->kind == STEP_CLOSE)
        printf(" slot %u", self->slot);
    for (size_t i = 0; i < self->count; i++) {
        printf("%s", i == 0 ? " " : is_copy(self->kind) ? " from " : ", ");
        print_region(source, self, &self->regions[i]);
    }
    if (self->kind == STEP_SET_PRIORITY || self->kind == STEP_SET_LIMIT)
        printf(" by the noise %" PRIu64, self->noise);
    if (self->kind == STEP_FILL)
        printf(" with a pattern of %" PRIu64, self->pattern_size);
    for (unsigned bit = 0; bit < FLAG_COUNT; bit++) {
        if (self->flags >> bit & 1)
            printf(" (%s)", flag_names[bit]);
    }
    printf("\n");
}

void program_print(const program *self)
{
    const tier_limits *limits = &self->limits;
    if (is_tight(self))
        printf("  limits: device %" PRIu64 ", pinned %" PRIu64 ", system %" PRIu64 ", %s cache folder\n",
               limits->device, limits->pinned, limits->system, limits->has_folder ? "a" : "no");
    bool used[WINDOWS + 1] = {false};
    for (const step *next = self->steps; next < self->steps + self->count; next++) {
        for (size_t i = 0; i < next->count; i++)
            used[next->regions[i].window] = true;
    }
    for (unsigned i = WINDOWS; i-- > ROOTS;)
        used[self->windows[i].parent] |= used[i];
    for (unsigned i = 0; i < WINDOWS; i++) {
        if (used[i] || (i < ROOTS && self->buffers[i].kind != BUFFER_PLAIN))
            print_window(self, i);
    }
    for (size_t i = 0; i < self->count; i++)
        print_step(self, &self->steps[i], i);
    fflush(stdout);
}
