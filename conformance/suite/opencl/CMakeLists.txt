target_sources(memquay-conformance PRIVATE handles.c image_kernels.c images.c samplers.c sampling_reference.c
                                           sharing.c support.c)
target_link_libraries(memquay-conformance PRIVATE memquay-opencl-headers)

if(MEMQUAY_HAS_LEVEL_ZERO)
  memquay_adapter(spirv spirv_adapter.c)
  add_dependencies(memquay-adapter-spirv memquay-spirv)
  set_source_files_properties(spirv_adapter.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_SPIRV}
                                                         COMPILE_DEFINITIONS KERNEL_MODULE="${MEMQUAY_SPIRV}")
  target_link_libraries(memquay-adapter-spirv PRIVATE memquay-opencl-parts)
  set_target_properties(memquay-adapter-spirv PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
endif()
