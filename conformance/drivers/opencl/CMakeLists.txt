add_library(opencl_standin SHARED devices.c refusals.c)
target_link_libraries(opencl_standin PRIVATE memquay-opencl-headers)
set_target_properties(opencl_standin PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1 C_VISIBILITY_PRESET default
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers/opencl)
