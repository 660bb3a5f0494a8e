#include "checkpoint/impostor.h"

#include "base/regular_file.h"
#include "base/text.h"

#include <limits.h>

#define SPACES " \t\r\n"
#define CONVERT "; convert it to safetensors"
#define FAILED "; the download failed"

typedef struct signature {
    const char *start, *description;
} signature;

static const signature binary_signatures[] = {
    {"GGUF", "a GGUF file; get the model's safetensors files"},
    {"PK\3\4", "a zip archive, such as a PyTorch .bin or .pt file" CONVERT},
    {"\x89HDF", "an HDF5 file, such as a Keras .h5 file" CONVERT},
    {"\x93NUMPY", "a NumPy .npy file" CONVERT},
    {"\x1f\x8b\x08", "a gzip archive; unpack it"},
    {"\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it"},
};

static const signature text_signatures[] = {
    {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to get the file"},
    {"/annex/objects/", "a git-annex pointer; run `git annex get` to get the file"},
    {"# xet version", "a Xet pointer; download the file that it stands for"},
    {"<?xml", "XML, such as a server's error" FAILED},
    {"<", "a web page" FAILED},
};

static mqy_result explain_absence(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length < 0)
        return MQY_ERROR_NOT_FOUND;
    return FAIL(MQY_ERROR_NOT_FOUND,
                "%s: is a link to %.*s, which does not exist. Was the download cut short, or the link copied "
                "without its file?",
                path, (int)length, target);
}

mqy_result impostor_open(const char *path, opened_file *file)
{
    *file = (opened_file){0};
    file->descriptor = regular_file_try_open(path, O_RDONLY);
    mqy_result result = file->descriptor < 0 ? fail_errno(path, "open") : MQY_OK;
    if (result != MQY_OK)
        return result == MQY_ERROR_NOT_FOUND ? explain_absence(path) : result;
    result = regular_file_status(file->descriptor, path, &file->status);
    file->size = (uint64_t)file->status.st_size;
    if (result == MQY_OK)
        result = regular_file_read(file->descriptor, path, 0, min_u64(file->size, sizeof file->start - 1),
                                   file->start);
    if (result != MQY_OK)
        close(file->descriptor);
    return result;
}

mqy_result impostor_close(const char *path, const opened_file *file, mqy_result result)
{
    struct stat now;
    const struct timespec *written = &file->status.st_mtim;
    mqy_result asked = regular_file_status(file->descriptor, path, &now);
    if (asked != MQY_OK)
        result = asked;
    else if ((uint64_t)now.st_size != file->size || now.st_mtim.tv_sec != written->tv_sec ||
             now.st_mtim.tv_nsec != written->tv_nsec)
        result = FAIL(MQY_ERROR_IO, "%s: changed while it was being opened. Open it once it has been written",
                      path);
    close(file->descriptor);
    return result;
}

static const char *describe_binary(const opened_file *file)
{
    static const char zeros[sizeof file->start];
    const unsigned char *bytes = (const unsigned char *)file->start;
    for (size_t i = 0; i < COUNT_OF(binary_signatures); i++) {
        if (text_starts_with(file->start, binary_signatures[i].start))
            return binary_signatures[i].description;
    }
    if (bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5 && bytes[2] != 0)
        return "a Python pickle, such as an older PyTorch .bin or .pt file" CONVERT;
    bool has_wide_mark = (bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] == 0xfe && bytes[1] == 0xff);
    if (has_wide_mark || (bytes[0] == '{' && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0))
        return "UTF-16 text, as PowerShell's > writes it. Save an index as UTF-8, and download weights again";
    if (file->size >= sizeof zeros && memcmp(file->start, zeros, sizeof zeros) == 0)
        return "starts with zeros, as a file does that a download has only made room for";
    return NULL;
}

/* The length of a header is not: it ends with zeros. */
static bool is_text(const opened_file *file)
{
    for (size_t i = 0; i < min_u64(file->size, sizeof file->start - 1); i++) {
        unsigned char byte = (unsigned char)file->start[i];
        if (byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n')
            return false;
    }
    return true;
}

/* On one line. A server's error says what went wrong. */
static mqy_result fail_quoting(const char *path, const char *wanted, const char *text)
{
    char line[START_SIZE] = "";
    char *end = line;
    for (const char *word = text; *word; word += strspn(word, SPACES)) {
        size_t size = strcspn(word, SPACES);
        if (end > line)
            *end++ = ' ';
        end = mempcpy(end, word, size);
        word += size;
    }
    return FAIL(MQY_ERROR_FORMAT, "%s: is not %s, but %s, perhaps a server's error. It starts: %s", path,
                wanted, *text == '{' ? "JSON" : "text", line);
}

mqy_result impostor_check(const char *path, const opened_file *file, const char *wanted)
{
    if (file->size == 0)
        return FAIL(MQY_ERROR_FORMAT, "%s: is empty." CUT_SHORT, path);
    const char *description = describe_binary(file);
    if (description)
        return FAIL(MQY_ERROR_FORMAT, "%s: is not %s, but %s", path, wanted, description);

    const char *text = file->start + (text_starts_with(file->start, BYTE_ORDER_MARK) ? 3 : 0);
    text += strspn(text, SPACES);
    if (!is_text(file) || *text == '\0' || text_character_size(text) == 0)
        return MQY_OK;
    for (size_t i = 0; i < COUNT_OF(text_signatures); i++) {
        if (text_starts_with(text, text_signatures[i].start))
            return FAIL(MQY_ERROR_FORMAT, "%s: is not %s, but %s", path, wanted,
                        text_signatures[i].description);
    }
    return fail_quoting(path, wanted, text);
}
