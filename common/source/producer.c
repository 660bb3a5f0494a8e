#include "source/producer.h"

#include "queue/callers_code.h"

typedef struct producer {
    source source;
    mqy_produce_function *produce;
    mqy_produce_range_function *produce_range;
    void *user;
} producer;

mqy_result producer_create(const mqy_source *desc, uint64_t size, source **created)
{
    producer *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a source");
    *self = (producer){{.kind = desc->produce ? SOURCE_PRODUCES_ONCE : SOURCE_PRODUCES_RANGES, .size = size},
                       desc->produce,
                       desc->produce_range,
                       desc->user};
    object_init(&self->source.store.object, object_free);
    *created = &self->source;
    return MQY_OK;
}

mqy_result source_produce(source *self, const command *running, uint64_t offset, uint64_t size, void *to)
{
    assert(self->kind == SOURCE_PRODUCES_RANGES ||
           (self->kind == SOURCE_PRODUCES_ONCE && size == self->size));
    const producer *call = (const producer *)self;
    TRY(process_check());
    memset(to, 0, size); /* the pool's memory has an earlier object's bytes */
    mqy_set_last_error("it gave no reason");
    callers_code frame;
    callers_code_enter(&frame, running);
    mqy_result result = call->produce ? call->produce(call->user, to, size)
                                      : call->produce_range(call->user, offset, to, size);
    callers_code_leave(&frame);
    if (result == MQY_OK)
        return MQY_OK;
    return FAIL(result < 0 ? result : MQY_ERROR_INVALID_ARGUMENT, "the produce function returned %s: %s",
                mqy_result_name(result), mqy_last_error());
}
