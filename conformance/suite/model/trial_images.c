/* A trial's images, and which devices can hold them. */
#include "trial.h"

#include "suite/support/fixture.h"

static mqy_result refusal_on(const trial *self, mqy_device *device, const mqy_image_desc *desc)
{
    mqy_image_info most = {sizeof most, desc->type, desc->usage, .format = desc->format};
    TRY(mqy_image_limits(self->context, device, &most));
    bool fits = desc->width <= most.width && desc->height <= most.height && desc->depth <= most.depth;
    return fits ? MQY_OK : MQY_ERROR_OUT_OF_RANGE;
}

/* Returns what creating the image should give. */
static mqy_result find_refusals(trial *self, unsigned index, const mqy_image_desc *desc)
{
    mqy_result best = MQY_ERROR_UNSUPPORTED;
    for (unsigned place = 0; place < self->bed->device_count; place++) {
        mqy_result refusal = refusal_on(self, self->devices[place], desc);
        self->refusals[index][place] = refusal;
        if (best != MQY_OK && refusal != MQY_ERROR_UNSUPPORTED)
            best = refusal;
    }
    return best;
}

/* Leaves native images full of rubbish for this one to reuse. */
static void soil_spares(trial *self, unsigned index, const mqy_image_desc *desc)
{
    mqy_image *rubbish;
    OK(mqy_image_create(self->context, desc, &rubbish));
    for (const trial_queue *queue = self->queues + 1; queue < self->queues + QUEUES; queue++) {
        if (self->refusals[index][queue->place] != MQY_OK)
            continue;
        trial_check_result(self, image_words(desc),
                           mqy_image_write(queue->handle, rubbish, NULL, self->bed->noise, 0, 0), MQY_OK);
        trial_check_result(self, image_words(desc), mqy_queue_finish(queue->handle), MQY_OK);
    }
    mqy_image_release(rubbish);
}

void trial_create_image(trial *self, unsigned index, const uint8_t *contents)
{
    mqy_image_desc desc = image_as_planned(self->source, index);
    self->homes[index] = NOWHERE;
    if (desc.width == 0)
        return;
    mqy_result wanted = find_refusals(self, index, &desc);
    if (wanted == MQY_OK && !contents)
        soil_spares(self, index, &desc);
    buffer_kind kind = self->source->buffers[index].kind;
    if (wanted == MQY_OK && kind == BUFFER_ADOPTED) {
        mqy_wrap_desc donation = trial_donation(self, index, contents);
        OK(mqy_image_wrap(self->context, &desc, &donation, &self->images[index]));
        return;
    }
    if (wanted != MQY_OK || !is_borrowed(kind)) {
        mqy_source source;
        desc.source = trial_source(self, index, contents, &source);
        desc.initial_data = desc.source ? NULL : contents;
        trial_check_result(self, image_words(&desc),
                           mqy_image_create(self->context, &desc, &self->images[index]), wanted);
        return;
    }
    mqy_wrap_desc lent = trial_lend(self, index, contents);
    mqy_wrap_desc wrap = {sizeof wrap, .memory = self->loans[index].bytes, .released = lent.released,
                          .user = lent.user};
    OK(mqy_image_wrap(self->context, &desc, &wrap, &self->images[index]));
    self->homes[index] = ON_HOST;
}

mqy_result trial_refusal(const trial *self, const step *next)
{
    for (const region *use = next->regions; use < next->regions + next->count; use++)
        TRY(self->refusals[use->window][self->queues[next->queue].place]);
    return MQY_OK;
}
