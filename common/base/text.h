/* Text that comes from users and files. */
#ifndef MEMQUAY_BASE_TEXT_H
#define MEMQUAY_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Cuts the characters in junk off both ends, in place. */
static inline char *text_trim(char *text, const char *junk)
{
    text += strspn(text, junk);
    for (size_t end = strlen(text); end > 0 && strchr(junk, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

/* Bytes in the well-formed UTF-8 character at text, or 0. */
static inline size_t text_character_size(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t size = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    }
    bool overlong = (lead == 0xe0 && bytes[1] < 0xa0) || (lead == 0xf0 && bytes[1] < 0x90);
    bool no_character = (lead == 0xed && bytes[1] >= 0xa0) || (lead == 0xf4 && bytes[1] >= 0x90);
    return overlong || no_character ? 0 : size;
}

/* Prints text so that a terminal shows it and never obeys it: controls and stray bytes become \xNN. */
static inline void text_print(FILE *to, const char *text)
{
    while (*text) {
        const unsigned char *bytes = (const unsigned char *)text;
        size_t size = text_character_size(text);
        if (size == 0 || bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0)) {
            fprintf(to, "\\x%02x", bytes[0]);
            size = 1;
        } else {
            fwrite(text, 1, size, to);
        }
        text += size;
    }
}

#endif
