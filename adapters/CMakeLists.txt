memquay_adapter(host host/entry.c host/host.c host/stream.c)
add_dependencies(memquay memquay-adapter-host)
install(TARGETS memquay-adapter-host LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

if(MEMQUAY_HAS_CUDA)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${MEMQUAY_NVCC} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/common -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/kernels.cu
    DEPENDS cuda/kernels.cu cuda/kernels.h ${PROJECT_SOURCE_DIR}/common/transfer/convert_kernel.h
    VERBATIM)
  memquay_adapter(cuda cuda/convert.c cuda/device.c cuda/entry.c cuda/memory.c cuda/streams.c)
  set_source_files_properties(cuda/convert.c PROPERTIES OBJECT_DEPENDS ${fatbin}
                                                        COMPILE_DEFINITIONS KERNEL_IMAGE="${fatbin}")
  target_link_libraries(memquay-adapter-cuda PRIVATE memquay-cuda-headers)
  add_dependencies(memquay memquay-adapter-cuda)
  install(TARGETS memquay-adapter-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
