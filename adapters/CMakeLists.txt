# The test adapters build on these parts too.
add_library(memquay-host-parts OBJECT host/events.c host/host.c host/stream.c host/transfers.c)
target_include_directories(memquay-host-parts INTERFACE .)
memquay_adapter(host host/entry.c)
target_link_libraries(memquay-adapter-host PRIVATE memquay-host-parts)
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
  add_library(memquay-cuda-parts OBJECT cuda/convert.c cuda/device.c cuda/fill.c cuda/interop.c cuda/memory.c
                                        cuda/module.c cuda/rects.c cuda/streams.c)
  set_source_files_properties(cuda/module.c PROPERTIES OBJECT_DEPENDS ${fatbin}
                                                       COMPILE_DEFINITIONS KERNEL_IMAGE="${fatbin}")
  target_link_libraries(memquay-cuda-parts PUBLIC memquay-cuda-headers)
  memquay_adapter(cuda cuda/entry.c)
  target_link_libraries(memquay-adapter-cuda PRIVATE memquay-cuda-parts)
  add_dependencies(memquay memquay-adapter-cuda)
  install(TARGETS memquay-adapter-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
