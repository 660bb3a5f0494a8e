#include "selector.h"

#include "adapter_names.h"
#include "base/setting_values.h"
#include "base/support.h"
#include "base/text.h"

#include <stdlib.h>

#define DEVICE_FORM "an index, gpu, cpu, accelerator or *"

/* What a device, or its parent, must be. */
typedef struct condition {
    bool has_kind, has_number;
    mqy_device_kind kind;
    uint64_t number;
} condition;

typedef struct pattern {
    bool discards;
    const char *adapter; /* NULL: any */
    size_t depth;        /* 1 for whole devices, 2 for sub-devices; there are no deeper ones to match */
    condition levels[2];
} pattern;

struct device_selector {
    size_t count;
    pattern patterns[];
};

/* ---- Reading ---- */

/* What the item after a comma may add to the term before it. */
typedef enum sequel {
    SEQUEL_NONE,   /* "cuda,host" */
    SEQUEL_DEVICE, /* "opencl:0,cpu" */
    SEQUEL_INDEX   /* "opencl:gpu:0,1" */
} sequel;

typedef struct parser {
    adapter_lookup *find_adapter;
    device_selector *result;
    pattern term; /* the latest, without its device */
    sequel sequel;
} parser;

#define MALFORMED(...) FAIL(MQY_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static bool is_wildcard(const char *word)
{
    uint64_t position;
    return parse_choice(word, "*, all", &position);
}

static bool read_kind(const char *word, condition *level)
{
    uint64_t position;
    if (!parse_choice(word, "cpu, gpu, accelerator, acc, fpga", &position))
        return is_wildcard(word);
    level->has_kind = true;
    level->kind = position == 0 ? MQY_DEVICE_CPU : position == 1 ? MQY_DEVICE_GPU : MQY_DEVICE_ACCELERATOR;
    return true;
}

/* "0", "gpu" or "0.*". It leaves the text whole, since that may be read again as something else. */
static bool read_device(const char *text, pattern *into)
{
    for (into->depth = 0;; text++) {
        char copy[64];
        size_t length = strcspn(text, ".");
        if (length >= sizeof copy)
            return false;
        *(char *)mempcpy(copy, text, length) = '\0';
        const char *word = text_trim(copy, TEXT_SPACES);
        condition *level = &into->levels[into->depth++ > 0];
        if (parse_integer(word, &level->number))
            level->has_number = true;
        else if (!is_wildcard(word) && (level->has_kind || !read_kind(word, level)))
            return false;
        text += length;
        if (*text == '\0')
            return true;
    }
}

static bool add_device(parser *self, const char *text)
{
    pattern *added = &self->result->patterns[self->result->count];
    *added = self->term;
    bool is_device = read_device(text, added);
    self->result->count += is_device;
    return is_device;
}

static mqy_result refuse_adapter(const char *word)
{
    if (word[0] == '\0')
        return MALFORMED("an adapter or a device is missing. Write terms like cuda:0, gpu or !opencl:*");
    return MALFORMED("no adapter is named \"%.40s\". %s", word, adapter_name_advice(word).text);
}

/* "[adapter:][kind:]device", or an adapter alone. */
static mqy_result read_term(parser *self, char *text)
{
    const char *fields[3];
    size_t count = 0;
    for (; text && count < COUNT_OF(fields); count++)
        fields[count] = text_trim(strsep(&text, ":"), TEXT_SPACES);
    if (text)
        return MALFORMED("a term has more parts than adapter:kind:index. Join terms with ;");

    self->term.adapter = fields[0][0] ? self->find_adapter(fields[0]) : NULL;
    bool has_adapter = self->term.adapter || is_wildcard(fields[0]);
    size_t rest = count - has_adapter;
    if (rest == 3 || (rest == 2 && !read_kind(fields[has_adapter], self->term.levels)))
        return has_adapter ? MALFORMED("\"%.40s\" is not gpu, cpu, accelerator or *", fields[1])
                           : refuse_adapter(fields[0]);
    self->sequel = rest == 0 ? SEQUEL_NONE : rest == 1 ? SEQUEL_DEVICE : SEQUEL_INDEX;

    const char *device = rest == 0 ? "*" : fields[count - 1];
    if (!add_device(self, device))
        return count == 1 ? refuse_adapter(device)
                          : MALFORMED("\"%.40s\" is not %s", device, rest == 2 ? "an index" : DEVICE_FORM);
    /* "host:0;1" is a slip for "host:0,1", and must not select cuda:1. */
    size_t before = self->result->count - 1;
    if (count == 1 && before > 0 && self->result->patterns[before].levels[0].has_number)
        return MALFORMED("the index %.40s needs its adapter, as in cuda:0,1", device);
    return MQY_OK;
}

/* What stands between two semicolons. A comma brings another device, or as in SYCL_DEVICE_FILTER a term. */
static mqy_result read_items(parser *self, char *items)
{
    self->term = (pattern){0};
    self->sequel = SEQUEL_NONE;
    while (items) {
        char *item = text_trim(strsep(&items, ","), TEXT_SPACES);
        bool is_index = item[0] >= '0' && item[0] <= '9';
        bool may_follow = self->sequel == SEQUEL_DEVICE || (self->sequel == SEQUEL_INDEX && is_index);
        if (may_follow && add_device(self, item))
            continue;
        bool discards = item[0] == '!';
        bool is_ambiguous = self->term.discards && !discards;
        self->term = (pattern){.discards = discards};
        TRY(read_term(self, item + discards));
        if (is_ambiguous)
            return MALFORMED("it is unclear whether ! also covers what follows the comma. Join terms with ;");
    }
    return MQY_OK;
}

static mqy_result read_selector(parser *self, char *text)
{
    bool is_blank = text_is_blank(text);
    bool accepts = false;
    while (text) {
        char *items = strsep(&text, ";");
        if (!text_is_blank(items))
            TRY(read_items(self, items));
    }
    device_selector *result = self->result;
    if (result->count == 0 && !is_blank)
        return refuse_adapter("");
    for (size_t i = 0; i < result->count; i++)
        accepts |= !result->patterns[i].discards;
    if (!accepts)
        result->patterns[result->count++] = (pattern){.depth = 1};
    return MQY_OK;
}

mqy_result selector_parse(const char *text, adapter_lookup *find_adapter, device_selector **parsed)
{
    size_t most_patterns = 2;
    for (const char *at = text; *at; at++)
        most_patterns += *at == ',' || *at == ';';
    size_t size = sizeof **parsed + most_patterns * sizeof(pattern);
    size_t text_size = strlen(text) + 1; /* a copy to cut up follows the patterns */
    parser self = {find_adapter, .result = calloc(1, size + text_size)};
    if (!self.result)
        return FAIL_NO_MEMORY("a selector");
    if (read_selector(&self, memcpy((char *)self.result + size, text, text_size)) != MQY_OK) {
        free(self.result);
        return MALFORMED("\"%.200s\" is not a device selector: %s", text, mqy_last_error());
    }
    *parsed = self.result;
    return MQY_OK;
}

/* ---- Matching ---- */

static bool allows_adapter(const pattern *self, const char *adapter)
{
    return !self->adapter || strcmp(self->adapter, adapter) == 0;
}

static bool allows_kind(const condition *level, mqy_device_kind kind)
{
    return !level->has_kind || level->kind == kind;
}

static bool meets(const condition *level, const mqy_device *device)
{
    return allows_kind(level, device->traits.kind) && (!level->has_number || level->number == device->number);
}

/* What discards a device discards its sub-devices too. */
static bool matches(const pattern *self, const mqy_device *device)
{
    if (!allows_adapter(self, device->adapter))
        return false;
    if (!device->parent)
        return self->depth == 1 && meets(&self->levels[0], device);
    return meets(&self->levels[0], device->parent) &&
           (self->depth == 1 ? self->discards : self->depth == 2 && meets(&self->levels[1], device));
}

bool selector_selects(const device_selector *self, const mqy_device *device)
{
    bool is_accepted = false;
    for (const pattern *each = self->patterns; each < self->patterns + self->count; each++) {
        if (!matches(each, device))
            continue;
        if (each->discards)
            return false;
        is_accepted = true;
    }
    return is_accepted;
}

bool selector_wants_adapter(const device_selector *self, const char *adapter, mqy_device_kind kind)
{
    bool is_wanted = false;
    for (const pattern *each = self->patterns; each < self->patterns + self->count; each++) {
        if (!allows_adapter(each, adapter))
            continue;
        if (!each->discards)
            is_wanted |= each->adapter || allows_kind(each->levels, kind);
        else if (each->depth == 1 && !each->levels[0].has_number && allows_kind(each->levels, kind))
            return false;
    }
    return is_wanted;
}

bool selector_names_only(const device_selector *self, bool (*passes)(const char *adapter))
{
    for (const pattern *each = self->patterns; each < self->patterns + self->count; each++) {
        if (!each->discards && !(each->adapter && passes(each->adapter)))
            return false;
    }
    return true;
}
