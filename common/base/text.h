/* Text that comes from users and files. */
#ifndef MEMQUAY_BASE_TEXT_H
#define MEMQUAY_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define TEXT_SPACES " \t\r\n"

static inline bool text_is_blank(const char *text)
{
    return text[strspn(text, TEXT_SPACES)] == '\0';
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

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

/* Whether a terminal would obey the well-formed character, or hide it. Joiners are spelling, so they pass. */
static inline bool text_is_control(const char *character, size_t size)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x1f},       {0x7f, 0x9f},     /* C0, DEL and C1 */
        {0x061c, 0x061c},   {0x200e, 0x200f}, /* marks of direction */
        {0x2028, 0x202e},   {0x2060, 0x206f}, /* line breaks, overrides and isolates of direction */
        {0x200b, 0x200b},   {0xfeff, 0xfeff}, /* spaces without width */
        {0xe0000, 0xe007f},                   /* tags */
    };
    const unsigned char *bytes = (const unsigned char *)character;
    uint32_t code = size == 1 ? bytes[0] : bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    }
    return false;
}

/* Copies text so that a terminal shows it and never obeys it: controls and stray bytes become \xNN. Returns
 * what did not fit. There must be room for at least 5 bytes. */
static inline const char *text_escape(const char *text, char *to, size_t room)
{
    for (const char *end = to + room; *text && (size_t)(end - to) >= sizeof "\\xNN";) {
        size_t size = text_character_size(text);
        if (size == 0 || text_is_control(text, size)) {
            to += snprintf(to, sizeof "\\xNN", "\\x%02x", (unsigned char)*text++);
        } else {
            to = mempcpy(to, text, size);
            text += size;
        }
    }
    *to = '\0';
    return text;
}

static inline void text_print(FILE *to, const char *text)
{
    while (*text) {
        char piece[256];
        text = text_escape(text, piece, sizeof piece);
        fputs(piece, to);
    }
}

#endif
