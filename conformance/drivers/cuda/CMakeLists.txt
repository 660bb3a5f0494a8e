add_library(cuda_standin SHARED
  arrays.c capture.c contexts.c copies.c devices.c errors.c events.c image_models.c kernel_models.c memory.c modules.c
  peers.c physical.c reservations.c resources.c streams.c textures.c)
target_include_directories(cuda_standin PRIVATE ../..)
target_link_libraries(cuda_standin PRIVATE memquay-convert-host memquay-driver-engine memquay-cuda-headers m)
set_target_properties(cuda_standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers/cuda)

add_library(cufile_standin SHARED libraries/cufile.c)
target_link_libraries(cufile_standin PRIVATE cuda_standin memquay-driver-engine memquay-cuda-headers)
set_target_properties(cufile_standin PROPERTIES OUTPUT_NAME cufile SOVERSION 0
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers/cuda)

if(EXISTS ${MEMQUAY_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  add_library(profiler_standin MODULE libraries/profiler.c)
  target_link_libraries(profiler_standin PRIVATE memquay-driver-engine memquay-cuda-headers)
  set_target_properties(profiler_standin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers/cuda)
else()
  message(STATUS "The CUDA toolkit has no nvtx3/nvToolsExt.h, so there are no NVTX ranges, and no test of them")
endif()

add_executable(memquay-cuda-driver-test
  tests/main.c tests/rig.c tests/arrays.c tests/behaviour.c tests/kernels.c tests/misuse.c
  tests/reservations.c)
target_include_directories(memquay-cuda-driver-test PRIVATE ../..)
target_link_libraries(memquay-cuda-driver-test PRIVATE cuda_standin memquay-cuda-headers memquay-driver-harness)
# An RPATH, unlike a RUNPATH, comes before an NVIDIA driver in LD_LIBRARY_PATH.
target_link_options(memquay-cuda-driver-test PRIVATE LINKER:--disable-new-dtags)
add_test(NAME driver.cuda COMMAND memquay-cuda-driver-test)
set_tests_properties(driver.cuda PROPERTIES TIMEOUT 300 ENVIRONMENT TSAN_OPTIONS=atexit_sleep_ms=0 LABELS "asan;tsan")

get_filename_component(toolkit ${MEMQUAY_NVCC} DIRECTORY)
find_program(MEMQUAY_PTXAS ptxas HINTS ${toolkit} REQUIRED)
add_test(NAME driver.cuda-ptx
         COMMAND ${MEMQUAY_PTXAS} -O0 -arch=sm_90 -o kernels.cubin ${PROJECT_BINARY_DIR}/adapters/kernels.ptx)
