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

add_product_adapter(host events.c host.c images.c pages.c stream.c transfers.c)
target_link_libraries(memquay-host-parts PUBLIC memquay-convert-host)

if(MEMQUAY_HAS_CUDA)
  execute_process(COMMAND ${MEMQUAY_NVCC} --list-gpu-arch OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" architectures "${listing}")
  list(SORT architectures COMPARE NATURAL)
  list(POP_FRONT architectures oldest)
  # Machine code also runs on the later GPUs of its major version, and PTX on all later GPUs.
  list(FILTER architectures INCLUDE REGEX "0$")
  list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0")
  set(nvcc ${MEMQUAY_NVCC} -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/common
           ${CMAKE_CURRENT_SOURCE_DIR}/cuda/kernels.cu)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
  # Drivers before CUDA 12.4 cannot read the compression of later toolkits.
  add_custom_command(
    OUTPUT ${MEMQUAY_FATBIN} ${ptx}
    COMMAND ${nvcc} -fatbin -no-compress -gencode=arch=compute_${oldest},code=sm_${oldest}
            -gencode=arch=compute_${oldest},code=compute_${oldest} ${architectures} -o ${MEMQUAY_FATBIN}
    COMMAND ${nvcc} -ptx -arch=compute_${oldest} -o toolkit.ptx
    COMMAND ${CMAKE_COMMAND} -DFROM=toolkit.ptx -DTO=${ptx} -P ${CMAKE_CURRENT_SOURCE_DIR}/cuda/lower_ptx_version.cmake
    DEPENDS cuda/kernels.cu cuda/kernels.h cuda/lower_ptx_version.cmake ${kernel_folder}/convert_kernel.h
    VERBATIM)
  add_custom_target(memquay-fatbin DEPENDS ${MEMQUAY_FATBIN} ${ptx})
  add_product_adapter(cuda blocks.c convert.c copies.c cufile_driver.c device.c fill.c images.c interop.c memory.c module.c
                      pages.c pointers.c ranges.c storage.c streams.c)
  add_dependencies(memquay-cuda-parts memquay-fatbin)
  set_source_files_properties(cuda/module.c PROPERTIES OBJECT_DEPENDS "${MEMQUAY_FATBIN};${ptx}"
    COMPILE_DEFINITIONS "KERNEL_IMAGE=\"${MEMQUAY_FATBIN}\";KERNEL_TEXT=\"${ptx}\"")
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
  add_product_adapter(level_zero address_space.c blocks.c copies.c devices.c errors.c events.c faults.c fill_and_convert.c
                      health.c holdings.c image_copies.c images.c imports.c interop.c lists.c marks.c memory.c module.c
                      pages.c peer_pages.c ports.c reach.c sharing.c start.c streams.c sweeper.c)
  add_dependencies(memquay-level_zero-parts memquay-spirv)
  set_source_files_properties(level_zero/module.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_SPIRV}
                                                             COMPILE_DEFINITIONS KERNEL_MODULE="${MEMQUAY_SPIRV}")
  target_link_libraries(memquay-level_zero-parts PUBLIC memquay-level-zero-headers)
endif()

if(MEMQUAY_HAS_OPENCL)
  add_product_adapter(opencl blocks.c copies.c device.c errors.c event_list.c fill_and_convert.c image_copies.c images.c
                      memory.c pending_uses.c program.c streams.c)
  set_source_files_properties(opencl/program.c PROPERTIES OBJECT_DEPENDS "${portable_kernels}"
                                                          COMPILE_DEFINITIONS KERNEL_FOLDER="${kernel_folder}")
  target_link_libraries(memquay-opencl-parts PUBLIC memquay-opencl-headers)
endif()
