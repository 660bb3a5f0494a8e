# The test adapters build on an adapter's parts too.
function(add_product_adapter name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_library(memquay-${name}-parts OBJECT ${ARGN})
  target_include_directories(memquay-${name}-parts INTERFACE .)
  memquay_adapter(${name} ${name}/entry.c)
  target_link_libraries(memquay-adapter-${name} PRIVATE memquay-${name}-parts)
  add_dependencies(memquay memquay-adapter-${name})
  install(TARGETS memquay-adapter-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

set(kernel_folder ${PROJECT_SOURCE_DIR}/common/kernels)
set(portable_kernels ${kernel_folder}/kernels.cl ${kernel_folder}/kernel_jobs.h ${kernel_folder}/convert_kernel.h)

add_product_adapter(host events.c host.c images.c stream.c transfers.c)

if(MEMQUAY_HAS_CUDA)
  add_custom_command(
    OUTPUT ${MEMQUAY_FATBIN}
    COMMAND ${MEMQUAY_NVCC} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/common -o ${MEMQUAY_FATBIN} ${CMAKE_CURRENT_SOURCE_DIR}/cuda/kernels.cu
    DEPENDS cuda/kernels.cu cuda/kernels.h ${kernel_folder}/convert_kernel.h
    VERBATIM)
  add_custom_target(memquay-fatbin DEPENDS ${MEMQUAY_FATBIN})
  add_product_adapter(cuda convert.c copies.c cufile_driver.c device.c fill.c images.c interop.c memory.c module.c
                      ranges.c storage.c streams.c)
  add_dependencies(memquay-cuda-parts memquay-fatbin)
  set_source_files_properties(cuda/module.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_FATBIN}
                                                       COMPILE_DEFINITIONS KERNEL_IMAGE="${MEMQUAY_FATBIN}")
  target_link_libraries(memquay-cuda-parts PUBLIC memquay-cuda-headers)
endif()

if(MEMQUAY_HAS_LEVEL_ZERO)
  # LLVM's optimiser makes integer widths that SPIR-V lacks, so that is left to the driver's compiler.
  add_custom_command(
    OUTPUT ${MEMQUAY_SPIRV}
    COMMAND ${MEMQUAY_CLANG} -c -target spir64 -cl-std=CL1.2 -O2 -Xclang -disable-llvm-passes -emit-llvm
            -Xclang -finclude-default-header -I${PROJECT_SOURCE_DIR}/common -o kernels.bc ${kernel_folder}/kernels.cl
    COMMAND ${MEMQUAY_LLVM_SPIRV} --spirv-max-version=1.2 -o ${MEMQUAY_SPIRV} kernels.bc
    DEPENDS ${portable_kernels}
    VERBATIM)
  add_custom_target(memquay-spirv DEPENDS ${MEMQUAY_SPIRV})
  add_product_adapter(level_zero copies.c devices.c errors.c events.c fill_and_convert.c images.c imports.c interop.c
                      marks.c memory.c module.c ports.c streams.c)
  add_dependencies(memquay-level_zero-parts memquay-spirv)
  set_source_files_properties(level_zero/module.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_SPIRV}
                                                             COMPILE_DEFINITIONS KERNEL_MODULE="${MEMQUAY_SPIRV}")
  target_link_libraries(memquay-level_zero-parts PUBLIC memquay-level-zero-headers)
endif()

if(MEMQUAY_HAS_OPENCL)
  add_product_adapter(opencl copies.c device.c errors.c event_list.c fill_and_convert.c image_copies.c images.c
                      memory.c program.c streams.c)
  set_source_files_properties(opencl/program.c PROPERTIES OBJECT_DEPENDS "${portable_kernels}"
                                                          COMPILE_DEFINITIONS KERNEL_FOLDER="${kernel_folder}")
  target_link_libraries(memquay-opencl-parts PUBLIC memquay-opencl-headers)
endif()
