/* What a test can ask of the stand-in libcuda. It finds the function with dlsym. */
#ifndef MEMQUAY_DRIVERS_CUDA_CONTROLS_H
#define MEMQUAY_DRIVERS_CUDA_CONTROLS_H

/* From now on, the functions whose names start so give that result. NULL ends it. The text must last. */
__attribute__((visibility("default"))) void cuda_standin_fail(const char *function, int result);

#endif
