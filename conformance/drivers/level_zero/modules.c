/* Modules and build logs. SPIR-V is checked for its structure and read for its entry points, but never run.
 */
#include "level_zero/modules.h"

#include <stdlib.h>

enum {
    SPIRV_MAGIC = 0x07230203,
    SPIRV_HEADER_WORDS = 5,
    OP_ENTRY_POINT = 15,
    OP_FUNCTION_END = 56,
    EXECUTION_MODEL_KERNEL = 6,
    ENTRY_POINT_NAME_WORD = 3
};

typedef struct build_log {
    const char *text;
} build_log;

static const handle_type module_type = {"module"};
static const handle_type log_type = {"build log"};

module *module_of(ze_module_handle_t handle)
{
    return handle_object(&module_type, handle);
}

static uint32_t opcode_of(uint32_t first_word)
{
    return first_word & 0xFFFF;
}

static uint32_t length_of(uint32_t first_word)
{
    return first_word >> 16;
}

/* What is wrong with the module's words, or NULL. */
static const char *find_fault(const module *self)
{
    if (self->word_count < SPIRV_HEADER_WORDS || self->words[0] != SPIRV_MAGIC)
        return "the module is not SPIR-V";
    uint32_t last_opcode = 0;
    for (size_t at = SPIRV_HEADER_WORDS; at < self->word_count; at += length_of(self->words[at])) {
        if (length_of(self->words[at]) == 0 || length_of(self->words[at]) > self->word_count - at)
            return "an instruction of the module has an impossible length";
        last_opcode = opcode_of(self->words[at]);
    }
    return last_opcode == OP_FUNCTION_END ? NULL : "the module does not end with a whole function";
}

bool module_has_entry_point(const module *self, const char *name)
{
    size_t name_size = strlen(name) + 1;
    for (size_t at = SPIRV_HEADER_WORDS; at < self->word_count; at += length_of(self->words[at])) {
        const uint32_t *words = &self->words[at];
        if (opcode_of(words[0]) == OP_ENTRY_POINT &&
            length_of(words[0]) >= ENTRY_POINT_NAME_WORD + divide_up(name_size, sizeof *words) &&
            words[1] == EXECUTION_MODEL_KERNEL && memcmp(&words[ENTRY_POINT_NAME_WORD], name, name_size) == 0)
            return true;
    }
    return false;
}

static ze_result_t create_module(ze_context_handle_t owner, ze_device_handle_t device_handle,
                                 const ze_module_desc_t *description, ze_module_handle_t *handle,
                                 ze_module_build_log_handle_t *log_handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_MODULE_DESC);
    module *built = engine_new(sizeof *built + description->inputSize);
    built->owner = context_of(owner);
    built->device = device_of(device_handle);
    built->takes_large_buffers =
        description->pBuildFlags && strstr(description->pBuildFlags, LARGE_BUFFER_FLAG);
    memcpy(built->words, description->pInputModule, description->inputSize);
    if (description->format == ZE_MODULE_FORMAT_IL_SPIRV && description->inputSize % sizeof(uint32_t) == 0)
        built->word_count = description->inputSize / sizeof(uint32_t);

    const char *fault = getenv("MEMQUAY_ZE_REFUSE_KERNELS") ? "the compiler is missing" : find_fault(built);
    if (log_handle) {
        build_log *log = engine_new(sizeof *log);
        log->text = fault ? fault : "";
        *log_handle = handle_create(&log_type, log);
    }
    if (fault) {
        free(built);
        return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    built->owner->modules++;
    *handle = handle_create(&module_type, built);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_module(ze_module_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    module *self = module_of(handle);
    check_no_children("module", self->kernels, "kernels");
    self->owner->modules--;
    handle_destroy(&module_type, handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_log_text(ze_module_build_log_handle_t handle, size_t *size, char *text)
{
    LOCK_ENGINE_UNTIL_RETURN();
    const build_log *log = handle_object(&log_type, handle);
    size_t needed = strlen(log->text) + 1;
    if (text && *size < needed)
        return ZE_RESULT_ERROR_INVALID_SIZE;
    if (text)
        memcpy(text, log->text, needed);
    *size = needed;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_log(ze_module_build_log_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    handle_destroy(&log_type, handle);
    return ZE_RESULT_SUCCESS;
}

void enter_module_functions(ze_module_dditable_t *table)
{
    table->pfnCreate = create_module;
    table->pfnDestroy = destroy_module;
}

void enter_build_log_functions(ze_module_build_log_dditable_t *table)
{
    table->pfnGetString = get_log_text;
    table->pfnDestroy = destroy_log;
}
