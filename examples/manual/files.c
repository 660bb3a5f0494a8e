/* The samples of docs/files.md. */
#include "setup.h"

static void save(mqy_context *context, mqy_queue *queue, const char *path, mqy_buffer *buffer)
{
    mqy_file *file;
    mqy_segment all = {.struct_size = sizeof all, .buffer = buffer, .file_size = mqy_buffer_size(buffer)};
    check(mqy_file_open(context, path, MQY_FILE_WRITE | MQY_FILE_CREATE, &file));
    check(mqy_file_write(queue, file, &all, 1));
    check(mqy_file_sync(queue, file));
    mqy_file_release(file);
    check(mqy_queue_finish(queue)); /* a full disk shows here */
}

static void load(mqy_context *context, mqy_queue *queue, const char *path, mqy_buffer *header,
                 mqy_buffer *weights)
{
    /* The file has a header of 8 bytes, and then four F16 values, which arrive as 16 bytes of F32. */
    mqy_segment segments[] = {
        {.struct_size = sizeof *segments, .buffer = header, .file_size = 8},
        {.struct_size = sizeof *segments,
         .buffer = weights,
         .file_offset = 8,
         .file_size = 8,
         .file_type = MQY_DTYPE_F16,
         .buffer_type = MQY_DTYPE_F32},
    };
    mqy_file *file;
    check(mqy_file_open(context, path, MQY_FILE_READ, &file));
    check(mqy_file_read(queue, file, segments, 2));
    mqy_file_release(file);         /* the command keeps it open */
    check(mqy_queue_finish(queue)); /* a file that is too short shows here */
}

static mqy_buffer *back_by_file(mqy_context *context, const char *path)
{
    mqy_file *file;
    check(mqy_file_open(context, path, MQY_FILE_READ, &file));
    /* The header, and at offset 32 the second column of a matrix of 2 by 2 F16 values, as F32. */
    mqy_source_segment segments[] = {
        {.struct_size = sizeof *segments, .file = file, .file_size = 8},
        {.struct_size = sizeof *segments,
         .file = file,
         .buffer_offset = 32,
         .file_offset = 10,
         .file_size = 4,
         .file_type = MQY_DTYPE_F16,
         .buffer_type = MQY_DTYPE_F32,
         .row_size = 2,
         .row_pitch = 4},
    };
    mqy_source source = {.struct_size = sizeof source, .segments = segments, .segment_count = 2};
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 40, .source = &source};
    mqy_buffer *model;
    check(mqy_buffer_create(context, &desc, &model));
    mqy_file_release(file); /* the buffer keeps it open */
    return model;
}

int main(int argc, char **argv)
{
    const char *path = path_argument(argc, argv, "NEW-FILE");
    const struct {
        char header[8];
        uint16_t halves[4];
    } contents = {"weights", {0x3c00, 0xc000, 0x3800, 0x4200}};
    const float values[] = {1, -2, 0.5f, 3};
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    mqy_buffer *source = new_buffer(context, sizeof contents, &contents);
    mqy_buffer *header = new_buffer(context, sizeof contents.header, NULL);
    mqy_buffer *weights = new_buffer(context, sizeof values, NULL);

    save(context, queue, path, source);
    load(context, queue, path, header, weights);
    mqy_buffer *model = back_by_file(context, path);
    EXPECT(remove(path) == 0);
    EXPECT(holds(queue, header, contents.header, sizeof contents.header));
    EXPECT(holds(queue, weights, values, sizeof values));
    const struct {
        char header[32];
        float column[2];
    } backed = {"weights", {-2, 3}};
    EXPECT(holds(queue, model, &backed, sizeof backed));

    mqy_buffer_release(model);
    mqy_buffer_release(weights);
    mqy_buffer_release(header);
    mqy_buffer_release(source);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
