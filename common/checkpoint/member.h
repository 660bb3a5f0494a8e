/* What one tensor's name and type say of its part in a quantized layer. */
#ifndef MEMQUAY_CHECKPOINT_MEMBER_H
#define MEMQUAY_CHECKPOINT_MEMBER_H

#include "checkpoint/model.h"

#define SEPARATORS "./:"
#define HAS_ANY(text, ...) has_any(text, (const char *const[]){__VA_ARGS__, NULL})

/* A tensor's name is that of a module, and then a leaf. */
typedef struct member {
    tensor *tensor;
    size_t module_size;
    const char *leaf;
    bool is_scale;  /* named as a scale, a zero point or the like */
    bool is_plain;  /* named as what a layer has whether it is quantized or not */
    bool is_codes;  /* it may hold quantized values */
    bool is_weight; /* and is named as a layer's weight */
    bool is_joined; /* its name says which codes it belongs to */
} member;

member member_of(tensor *given);

/* In any case. The words end with NULL. */
bool has_any(const char *text, const char *const *words);
bool says_scale(const char *text);

bool is_wide_float(const tensor *given);
bool has_type_of_codes(const tensor *given);
bool is_scale_of_cache(const tensor *given);
uint64_t elements_of(const tensor *given);

#endif
