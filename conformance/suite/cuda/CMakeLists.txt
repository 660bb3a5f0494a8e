target_sources(memquay-conformance PRIVATE
  arrays.c beside_capture.c blocks.c capture.c files.c handles.c late_sources.c peers.c picture.c ranges.c reservations.c sharing.c
  storage.c support.c textures.c)
target_link_libraries(memquay-conformance PRIVATE memquay-cuda-headers)

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/image_kernels.fatbin)
add_custom_command(
  OUTPUT ${fatbin}
  COMMAND ${MEMQUAY_NVCC} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/include
          -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/image_kernels.cu
  DEPENDS image_kernels.cu image_kernels.h
  VERBATIM)
add_custom_target(memquay-image-kernels DEPENDS ${fatbin})
add_dependencies(memquay-conformance memquay-image-kernels)
set_source_files_properties(textures.c TARGET_DIRECTORY memquay-conformance
  PROPERTIES OBJECT_DEPENDS ${fatbin} COMPILE_DEFINITIONS IMAGE_KERNELS="${fatbin}")

memquay_adapter(twin twin_adapter.c)
target_link_libraries(memquay-adapter-twin PRIVATE memquay-cuda-parts)
set_target_properties(memquay-adapter-twin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
