/* Fills and rects, for an adapter that has only linear copies. */
#ifndef MEMQUAY_TRANSFER_DEFAULTS_SHAPES_H
#define MEMQUAY_TRANSFER_DEFAULTS_SHAPES_H

#include <memquay/adapter.h>

mqy_result default_fill(mqy_port *port, void *stream, const mqy_fill_segment *segment);
mqy_result default_write_rect(mqy_port *port, void *stream, const mqy_host_rect *rect);
mqy_result default_read_rect(mqy_port *port, void *stream, const mqy_host_rect *rect);
mqy_result default_copy_rect(mqy_port *port, void *stream, const mqy_copy_rect *rect);
mqy_result default_copy_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy);

#endif
