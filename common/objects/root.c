#include "objects/root.h"

#include "objects/catalog.h"
#include "objects/registry.h"
#include "objects/saving.h"
#include "planner/open_range.h"
#include "residency/pages.h"

#include <stdio.h>

/* ---- Its buffers ---- */

static void destroy_buffer(object *self)
{
    mqy_buffer *buffer = (mqy_buffer *)self;
    root_buffer *root = buffer->root;
    if (buffer->close_mappings)
        buffer->close_mappings(buffer);
    if (buffer != &object_of(root)->whole)
        free(buffer);
    root_release(root);
}

static void init_buffer(mqy_buffer *self, root_buffer *root, uint64_t offset, uint64_t size)
{
    *self = (mqy_buffer){.root = root, .offset = offset, .size = size};
    object_init(&self->object, destroy_buffer);
}

mqy_result root_create_window(root_buffer *root, uint64_t offset, uint64_t size, mqy_buffer **window)
{
    *window = malloc(sizeof **window);
    if (!*window)
        return FAIL_NO_MEMORY("a buffer");
    init_buffer(*window, root, offset, size);
    root_retain(root);
    return MQY_OK;
}

/* Its first buffer may have gone, while a sub-buffer or a view keeps the root. */
mqy_result root_handle(root_buffer *root, mqy_buffer **handle)
{
    mqy_buffer *whole = &object_of(root)->whole;
    if (!object_try_retain(&whole->object))
        return root_create_window(root, 0, root->size, handle);
    *handle = whole;
    return MQY_OK;
}

/* ---- Its life ---- */

/* Its lock waits for an eviction that is under way, and none can start after this. */
static void withdraw(root_buffer *root)
{
    catalog_drop(root);
    latch_lock(&root->lock);
    residency_withdraw(root->residency);
    latch_unlock(&root->lock);
}

void root_free(root_buffer *root)
{
    memory_space *space = root->space;
    catalog_drop(root);
    if (residency_pins(root->residency) > 0) {
        latch_lock(&root->lock);
        open_ranges_drop_all(root);
        latch_unlock(&root->lock);
    }
    root_clear(root);
    object_release(&space->object);
}

static void destroy_root(object *counted)
{
    root_object *self = CONTAINER_OF(counted, root_object, object);
    if (self->root.policy == MQY_POLICY_PERSISTENT)
        saving_finish(&self->root);
    if (self->wrap) {
        withdraw(&self->root); /* the memory may go back later, but the buffer is no longer live */
        self->wrap->end(&self->root);
    } else {
        root_free(&self->root);
    }
}

/* Its parts, its image, its name and its label follow it. name is NULL or not empty. */
static root_object *allocate(memory_space *space, const char *name, const mqy_image_info *image)
{
    size_t image_offset = sizeof(root_object) + root_parts_size(space);
    size_t name_offset = image_offset + (image ? sizeof *image : 0);
    size_t name_size = name ? strlen(name) + 1 : 0;
    size_t label_size = name ? name_size + sizeof "buffer \"\"" : 0;
    char *memory = calloc(1, name_offset + name_size + label_size);
    if (!memory)
        return NULL;
    root_buffer *root = (root_buffer *)memory;
    root->label = image ? "the image" : "the buffer";
    if (image)
        root->image = memcpy(memory + image_offset, image, sizeof *image);
    if (name) {
        char *label = memory + name_offset + name_size;
        snprintf(label, label_size, "%s \"%s\"", image ? "image" : "buffer", name);
        root->name = memcpy(memory + name_offset, name, name_size);
        root->label = label;
    }
    return object_of(root);
}

mqy_result root_create(memory_space *space, uint64_t size, const char *name, const mqy_image_info *image,
                       root_buffer **created)
{
    if (size > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "a buffer of %" PRIu64 " bytes is more than the limit of 2^56",
                    size);
    if (name)
        TRY(check_name_length(image ? "an image" : "a buffer", name));
    TRY(space_prepare_write_backs(space, false));
    root_object *self = allocate(space, name && name[0] ? name : NULL, image);
    if (!self)
        return FAIL_NO_MEMORY("a buffer");
    root_buffer *root = *created = &self->root;
    root->space = (memory_space *)object_retain(&space->object);
    root->size = size;
    root->serial = space->registry->next_serial++;
    root_init(root, (char *)(self + 1));
    pages_choose(root->residency, (paging_choice){.is_allowed = !image});
    object_init(&self->object, destroy_root);
    init_buffer(&self->whole, root, 0, size);
    self->key = root->name ? format_key(root->name) : root->serial + 1;
    mqy_result result = root->name ? catalog_add(root) : MQY_OK;
    return result == MQY_OK ? MQY_OK : root_open(root, result, &(mqy_buffer *){NULL});
}

mqy_result root_open(root_buffer *root, mqy_result result, mqy_buffer **whole)
{
    if (result != MQY_OK) {
        failure *cause = failure_capture(result); /* freeing may set another error */
        root_free(root);
        failure_raise_and_release(cause);
        return result;
    }
    catalog_open(root);
    *whole = &object_of(root)->whole;
    return MQY_OK;
}
