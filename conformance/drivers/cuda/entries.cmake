# The suite on the stand-in libcuda.
if(NOT MEMQUAY_HAS_CUDA)
  return()
endif()

function(add_standin_conformance profile driver_profile)
  cmake_parse_arguments(PARSE_ARGV 2 entry "" DEVICE "ENVIRONMENT;TOPICS;LABELS;ASAN;TSAN")
  set(folder $<TARGET_FILE_DIR:cuda_standin>)
  if(CMAKE_VERSION VERSION_LESS 3.22) # It ignores ENVIRONMENT_MODIFICATION.
    string(JOIN : path ${folder} $ENV{LD_LIBRARY_PATH})
    list(APPEND entry_ENVIRONMENT LD_LIBRARY_PATH=${path})
  endif()
  if(NOT entry_DEVICE)
    set(entry_DEVICE cuda:0)
  endif()
  add_conformance(${profile} ${entry_DEVICE} WITH cuda:1 host:0 TOPICS ${entry_TOPICS}
    LABELS ${entry_LABELS} ASAN ${entry_ASAN} TSAN ${entry_TSAN}
    ENVIRONMENT MEMQUAY_CUDA_PROFILE=${driver_profile} TSAN_OPTIONS=atexit_sleep_ms=0 ${entry_ENVIRONMENT})
  list(TRANSFORM entry_TOPICS PREPEND ${profile}. OUTPUT_VARIABLE tests)
  # LeakSanitizer can misjudge the bounds of a loaded library's thread-local storage, and then crashes at exit.
  set_property(TEST ${tests} PROPERTY ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${folder}
                                      ASAN_OPTIONS=path_list_append:intercept_tls_get_addr=0)
endfunction()

set(on_cuda ENVIRONMENT MQY_ADAPTERS=cuda,host)
add_standin_conformance(cuda-standin peers ${on_cuda} TOPICS ${topics} file-pages
  ASAN ${usual_topics} file-pages TSAN ${short_topics} eviction sources stress file-pages)
add_standin_conformance(cuda-standin peers TOPICS interop LABELS asan tsan
  ENVIRONMENT MQY_ADAPTERS=cuda,twin,host ${test_path}
              MEMQUAY_DRIVER_RECORD=${CMAKE_CURRENT_BINARY_DIR}/cuda-standin.record)
set(on_twin DEVICE twin:0 LABELS asan tsan ENVIRONMENT MQY_ADAPTERS=twin ${test_path})
add_standin_conformance(cuda-standin peers ${on_twin} MEMQUAY_CUDA_PROC=${CMAKE_CURRENT_BINARY_DIR}/cuda-standin.proc
  TOPICS cufile)
if(TARGET profiler_standin)
  add_standin_conformance(cuda-standin peers ${on_twin} NVTX_INJECTION64_PATH=$<TARGET_FILE:profiler_standin> TOPICS nvtx)
endif()
add_standin_conformance(cuda-standin-strangers strangers ${on_cuda} UR_L0_USE_COPY_ENGINE=0
  TOPICS devices ${models} pointers ASAN devices)
# With so many workers, kernels take a share of a long read.
add_standin_conformance(cuda-standin-workers peers ENVIRONMENT MQY_ADAPTERS=cuda,twin,host ${test_path} MQY_IO_THREADS=8
  TOPICS interop LABELS asan)
add_standin_conformance(cuda-standin-copy peers ${on_cuda} UR_L0_USE_COPY_ENGINE_FOR_D2D_COPY=1
  UR_L0_USE_COPY_ENGINE_FOR_FILL=1 TOPICS fills rects)
# A driver that would fault on a file that is cut short.
add_standin_conformance(cuda-standin-by-address peers ${on_cuda} MEMQUAY_DRIVER_PINS_BY_ADDRESS=1 TOPICS file-routes)
