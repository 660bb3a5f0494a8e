add_executable(example-load-tensor load_tensor.c)
target_link_libraries(example-load-tensor PRIVATE Memquay::checkpoint)

add_executable(example-load-by-table load_by_table.c)
target_link_libraries(example-load-by-table PRIVATE ${CMAKE_DL_LIBS})

add_executable(example-stream-layers stream_layers.c)
target_link_libraries(example-stream-layers PRIVATE Memquay::memquay)

add_executable(example-two-adapters two_adapters.c)
target_link_libraries(example-two-adapters PRIVATE Memquay::memquay)

add_subdirectory(manual)

if(NOT MEMQUAY_HAS_TESTS)
  return()
endif()

# adapter/ is a project of its own. Built here too, it gets this project's warnings, linter and sanitizers.
memquay_adapter(toy adapter/adapter.c adapter/toy_driver.c)
set_target_properties(memquay-adapter-toy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-adapters)

add_test(NAME example.stream-layers COMMAND example-stream-layers)
set_tests_properties(example.stream-layers PROPERTIES ENVIRONMENT MQY_ADAPTERS=cuda,host LABELS "asan;tsan;gpu"
                     PASS_REGULAR_EXPRESSION "^64 MiB of layers .* peak of 16 MiB, and 0 bytes were written back\n$")

add_test(NAME example.two-adapters COMMAND example-two-adapters)
set_tests_properties(example.two-adapters PROPERTIES ENVIRONMENT "MQY_HOST_DEVICES=2;MQY_ADAPTERS=cuda,host"
                     LABELS "asan;tsan;gpu"
                     PASS_REGULAR_EXPRESSION "\\.\\.\\.\\.hello\\.\\.\\.\\..*: 5 bytes.*: 1048576 bytes")

function(add_cuda_example name output)
  string(REPLACE - _ source ${name}.cu)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/example-${name})
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${MEMQUAY_NVCC} -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/include -o ${program}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -L${MEMQUAY_CUDA_INCLUDE_DIR}/../lib
            -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -lmemquay -Xlinker -rpath=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
    DEPENDS ${source} check.h memquay
    VERBATIM)
  add_custom_target(build-example-${name} ALL DEPENDS ${program})
  add_test(NAME cuda.example-${name} COMMAND ${program})
  set_tests_properties(cuda.example-${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu PASS_REGULAR_EXPRESSION "${output}")
endfunction()

# They alone link the CUDA runtime, so a build without tests does not ask for that.
if(MEMQUAY_HAS_CUDA AND NOT MEMQUAY_SANITIZE)
  add_cuda_example(own-kernel "^0\\.5 1\\.5 \\.\\.\\. 1048575\\.5")
  add_cuda_example(graph-sleep "after 1 replays.*holds 0 bytes.*right after 3 replays")
  add_cuda_example(sample-texture "^0\\.0 2\\.0 4\\.0 8\\.0")
endif()
