#include "transfer/zero_store.h"

static void stay(object *self)
{
    (void)self;
}

static mqy_result read_zeros(store *self, const store_rows *list, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++)
        store_rows_read_zeros(&list[i]);
    return MQY_OK;
}

store *zero_store(void)
{
    static store zeros = {{1, stay}, .read = read_zeros};
    return &zeros;
}
