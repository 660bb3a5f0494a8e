/* A stand-in libOpenCL that only lists devices. MEMQUAY_OPENCL_PLATFORMS has a letter for each platform,
 * which says what it has: a CPU, a GPU, an accelerator, no device, an old device, or a broken driver. */
#include "opencl/driver.h"

#include <stdlib.h>

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    char *letters = getenv("MEMQUAY_OPENCL_PLATFORMS");
    if (!letters)
        return CL_OUT_OF_HOST_MEMORY;
    *num_platforms = (cl_uint)strlen(letters);
    for (cl_uint i = 0; i < *num_platforms && i < num_entries; i++)
        platforms[i] = (cl_platform_id)&letters[i];
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries,
                      cl_device_id *devices, cl_uint *num_devices)
{
    (void)device_type;
    (void)num_entries;
    char letter = *(const char *)platform;
    *devices = (cl_device_id)platform;
    *num_devices = 1;
    return letter == 'n' ? CL_DEVICE_NOT_FOUND : letter == 'b' ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value,
                       size_t *param_value_size_ret) /* NOLINT(readability-non-const-parameter) */
{
    (void)param_value_size_ret;
    char letter = *(const char *)device;
    memset(param_value, 0, param_value_size);
    if (param_name == CL_DEVICE_VERSION)
        strncpy(param_value, letter == 'o' ? "OpenCL 1.1" : "OpenCL 3.0", param_value_size);
    if (param_name == CL_DEVICE_AVAILABLE || param_name == CL_DEVICE_ENDIAN_LITTLE)
        *(cl_bool *)param_value = CL_TRUE;
    if (param_name == CL_DEVICE_TYPE)
        *(cl_device_type *)param_value = letter == 'c'   ? CL_DEVICE_TYPE_CPU
                                         : letter == 'g' ? CL_DEVICE_TYPE_GPU
                                                         : CL_DEVICE_TYPE_ACCELERATOR;
    return CL_SUCCESS;
}
