target_sources(memquay-conformance PRIVATE handles.c image_kernels.c images.c samplers.c sampling_reference.c
                                           sharing.c support.c)
target_link_libraries(memquay-conformance PRIVATE memquay-opencl-headers)

# It has the real adapter's name, and so a folder of its own.
memquay_adapter(early-opencl early_adapter.c)
target_link_libraries(memquay-adapter-early-opencl PRIVATE memquay-opencl-parts)
set_target_properties(memquay-adapter-early-opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters}/early
                                                              OUTPUT_NAME memquay-adapter-opencl)

if(MEMQUAY_HAS_LEVEL_ZERO)
  memquay_adapter(spirv spirv_adapter.c)
  add_dependencies(memquay-adapter-spirv memquay-spirv)
  set_source_files_properties(spirv_adapter.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_SPIRV}
                                                         COMPILE_DEFINITIONS KERNEL_MODULE="${MEMQUAY_SPIRV}")
  target_link_libraries(memquay-adapter-spirv PRIVATE memquay-opencl-parts)
  set_target_properties(memquay-adapter-spirv PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
endif()
