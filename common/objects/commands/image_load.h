/* Reading an image's pixels from a file. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_IMAGE_LOAD_H
#define MEMQUAY_OBJECTS_COMMANDS_IMAGE_LOAD_H

#include "queue/command.h"

/* The run function of a transfer from the store of the file that it keeps. */
mqy_result image_load_run(command *self);

#endif
