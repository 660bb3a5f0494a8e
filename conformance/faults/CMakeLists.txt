memquay_adapter(failing ../adapters/failing.c)
set_target_properties(memquay-adapter-failing PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})

# These run within malloc, and so before a sanitizer has started.
add_library(memquay-injection OBJECT injection/allocations.c injection/injector.c injection/ledger.c injection/system.c)
target_compile_options(memquay-injection PRIVATE -fno-sanitize=all -fno-builtin)

add_executable(memquay-faults leaks.c main.c tracked.c trial.c
  scenarios/access.c scenarios/buffers.c scenarios/files.c scenarios/paging.c scenarios/queues.c
  scenarios/scenarios.c
  scenarios/spilling.c scenarios/start_up.c)
target_include_directories(memquay-faults PRIVATE . ..)
# From the program's folder, so that a build can be carried to a machine with a GPU.
file(RELATIVE_PATH to_product ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(RELATIVE_PATH to_tests ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${test_adapters})
target_compile_definitions(memquay-faults PRIVATE PRODUCT_ADAPTERS="${to_product}" TEST_ADAPTERS="${to_tests}")
target_link_libraries(memquay-faults PRIVATE memquay-injection memquay-checkpoint Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(memquay-faults PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(memquay-faults memquay-adapter-failing memquay-adapter-faulty memquay-adapter-integrated
                 memquay-adapter-minimal)

# The sanitizers take a sample.
set(stride 1)
if(MEMQUAY_SANITIZE MATCHES thread)
  set(stride 17)
elseif(MEMQUAY_SANITIZE)
  set(stride 5)
endif()
foreach(kind IN ITEMS allocation adapter work system loss-0 loss-1)
  add_test(NAME faults.${kind} COMMAND memquay-faults ${kind})
  set_tests_properties(faults.${kind} PROPERTIES TIMEOUT 600 LABELS asan
    ENVIRONMENT "MEMQUAY_FAULT_STRIDE=${stride};TSAN_OPTIONS=atexit_sleep_ms=0")
endforeach()
set_property(TEST faults.allocation faults.loss-0 APPEND PROPERTY LABELS tsan)

# CUDA's failures last, which those of the wrapper do not.
if(MEMQUAY_HAS_CUDA AND NOT MEMQUAY_SANITIZE)
  add_test(NAME faults.work-on-cuda-standin COMMAND memquay-faults --adapter cuda work)
  # As tools/gpu-check runs it: one GPU, offered twice.
  add_test(NAME faults.loss-on-twins COMMAND memquay-faults --adapter twin loss-1 buffers)
  set(on_standin MEMQUAY_CUDA_PROFILE=peers LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_standin>)
  set_tests_properties(faults.work-on-cuda-standin faults.loss-on-twins PROPERTIES TIMEOUT 600 ENVIRONMENT "${on_standin}")
  # The host adapter pins nothing.
  foreach(kind IN ITEMS allocation adapter system)
    add_test(NAME faults.${kind}-in-pinned-pages COMMAND memquay-faults --adapter cuda ${kind} reads)
    set_tests_properties(faults.${kind}-in-pinned-pages PROPERTIES TIMEOUT 600
                         ENVIRONMENT "${on_standin};MQY_FILE_ROUTE=mapped")
  endforeach()
endif()
