/* Where Intel's driver goes wrong with calls that the specification allows. Each is a violation here. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_FAULTS_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_FAULTS_H

#include "level_zero/lists.h"

/* This thread queries or waits for an event of the context. */
void note_querier(const context *owner);

/* For the memory of any copy or fill that the driver does itself. */
void check_transfer_end(const command_list *list, const operand *end);
void check_copy_source(const operand *from);
/* For a region, and an image copy on a compute engine. */
void check_32_bit_offset(const operand *end);

/* A region on a copy engine. With is_flat, its depth was given as 0. Returns how many blits it makes. */
uint64_t check_blits(const operand *to, const operand *from, bool is_flat);
void check_blit_pointer(const operand *end, const void *pointer);

/* Counts the command into its list's buffer. */
void check_list_length(command_list *list, const command *added);

#endif
