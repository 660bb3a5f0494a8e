# The suite on the stand-in libcuda.
if(NOT MEMQUAY_HAS_CUDA)
  return()
endif()

function(add_standin_conformance label profile)
  cmake_parse_arguments(PARSE_ARGV 2 entry "" DEVICE "ENVIRONMENT;TOPICS")
  set(folder $<TARGET_FILE_DIR:cuda_standin>)
  if(CMAKE_VERSION VERSION_LESS 3.22) # It ignores ENVIRONMENT_MODIFICATION.
    string(JOIN : path ${folder} $ENV{LD_LIBRARY_PATH})
    list(APPEND entry_ENVIRONMENT LD_LIBRARY_PATH=${path})
  endif()
  if(NOT entry_DEVICE)
    set(entry_DEVICE cuda:0)
  endif()
  add_conformance(${label} ${entry_DEVICE} WITH cuda:1 host:0 TOPICS ${entry_TOPICS}
    ENVIRONMENT MEMQUAY_CUDA_PROFILE=${profile} TSAN_OPTIONS=atexit_sleep_ms=0 ${entry_ENVIRONMENT})
  list(TRANSFORM entry_TOPICS PREPEND ${label}. OUTPUT_VARIABLE tests)
  # LeakSanitizer can misjudge the bounds of a loaded library's thread-local storage, and then crashes at exit.
  set_property(TEST ${tests} PROPERTY ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${folder}
                                      ASAN_OPTIONS=path_list_append:intercept_tls_get_addr=0)
endfunction()

set(on_cuda ENVIRONMENT MQY_ADAPTERS=cuda,host)
add_standin_conformance(cuda-standin peers ${on_cuda} TOPICS ${topics})
add_standin_conformance(cuda-standin peers TOPICS interop
  ENVIRONMENT MQY_ADAPTERS=cuda,twin,host ${test_path}
              MEMQUAY_DRIVER_RECORD=${CMAKE_CURRENT_BINARY_DIR}/cuda-standin.record)
# Its tests of peers skip themselves where a device is missing.
set_tests_properties(cuda-standin.interop PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED)
set(on_twin DEVICE twin:0 ENVIRONMENT MQY_ADAPTERS=twin ${test_path})
add_standin_conformance(cuda-standin peers ${on_twin} MEMQUAY_CUDA_PROC=${CMAKE_CURRENT_BINARY_DIR}/cuda-standin.proc
  TOPICS cufile)
if(TARGET profiler_standin)
  add_standin_conformance(cuda-standin peers ${on_twin} NVTX_INJECTION64_PATH=$<TARGET_FILE:profiler_standin> TOPICS nvtx)
endif()
add_standin_conformance(cuda-standin-strangers strangers ${on_cuda} UR_L0_USE_COPY_ENGINE=0
  TOPICS devices ${models} pointers)
# With so many workers, kernels take a share of a long read.
add_standin_conformance(cuda-standin-workers peers ENVIRONMENT MQY_ADAPTERS=cuda,twin,host ${test_path} MQY_IO_THREADS=8
  TOPICS interop)
add_standin_conformance(cuda-standin-copy peers ${on_cuda} UR_L0_USE_COPY_ENGINE_FOR_D2D_COPY=1
  UR_L0_USE_COPY_ENGINE_FOR_FILL=1 TOPICS fills rects)
# A driver that would fault on a file that is cut short.
add_standin_conformance(cuda-standin-by-address peers ${on_cuda} MEMQUAY_DRIVER_PINS_BY_ADDRESS=1 TOPICS file-routes)
