# A simulated device for Intel's own driver. tools/intel-driver puts it into a program; no CTest entry does.
find_path(MEMQUAY_DRM_INCLUDE_DIR libdrm/i915_drm.h)
if(MEMQUAY_DRM_INCLUDE_DIR) # Older headers lack this member, and the compute engines.
  file(STRINGS ${MEMQUAY_DRM_INCLUDE_DIR}/libdrm/i915_drm.h drm_is_recent REGEX probed_cpu_visible_size)
endif()
if(NOT drm_is_recent OR MEMQUAY_SANITIZE OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

add_library(intel_simulator SHARED
  device/batch.c device/blits.c device/commands.c device/contexts.c device/dma_bufs.c device/fetch.c
  device/ioctls.c device/node.c device/objects.c device/queries.c device/settings.c
  loader/copies.c loader/images.c loader/kernels.c loader/records.c
  ../level_zero/portable_kernels.c)
target_include_directories(intel_simulator PRIVATE ../..)
target_include_directories(intel_simulator SYSTEM PRIVATE ${MEMQUAY_DRM_INCLUDE_DIR})
target_link_libraries(intel_simulator PRIVATE memquay-driver-engine memquay-level-zero-headers)
# It has the loader's soname, so a program that opens the loader gets this library.
target_link_options(intel_simulator PRIVATE LINKER:-soname,libze_loader.so.1 LINKER:--no-undefined)
set_target_properties(intel_simulator PROPERTIES NO_SONAME ON
                                                 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers)
set_source_files_properties(../level_zero/portable_kernels.c PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
# Fortified headers define open themselves.
set_source_files_properties(device/node.c PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE)
