add_subdirectory(drivers)

# Adapters that exist for tests. They lie apart, so that only a test that asks for them finds them.
set(test_adapters ${PROJECT_BINARY_DIR}/test-adapters)
foreach(name IN ITEMS faulty integrated minimal misfit)
  memquay_adapter(${name} adapters/${name}.c)
  target_link_libraries(memquay-adapter-${name} PRIVATE memquay-host-parts)
  set_target_properties(memquay-adapter-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
endforeach()

add_executable(memquay-conformance
  suite/main.c suite/fixture.c suite/float_reference.c suite/scenarios.c suite/shape_reference.c
  suite/system_hooks.c
  suite/buffers.c suite/checkpoints.c suite/device_faults.c suite/devices.c suite/failures.c
  suite/process.c suite/queues.c suite/views.c
  suite/acquiring.c suite/events.c suite/fills.c suite/handles.c suite/launches.c suite/mappings.c suite/placement.c
  suite/pointers.c suite/rects.c suite/refusals.c suite/sub_buffers.c suite/wrapping.c
  suite/image_access.c suite/image_copies.c suite/image_fills.c suite/image_refusals.c suite/image_support.c
  suite/image_wrapping.c suite/images.c suite/pixel_reference.c suite/textures.c
  suite/checkpoint_slices.c suite/checkpoint_support.c suite/dlpack.c
  suite/callbacks.c suite/pool_churn.c suite/pool_support.c suite/pools.c suite/stagers.c suite/stalls.c
  suite/engine_tour.c suite/engines.c suite/large.c)
target_include_directories(memquay-conformance PRIVATE .)
target_include_directories(memquay-conformance SYSTEM PRIVATE ${MEMQUAY_DLPACK_INCLUDE_DIR})
target_link_libraries(memquay-conformance PRIVATE memquay-checkpoint cmocka::cmocka Threads::Threads m ${CMAKE_DL_LIBS})

add_subdirectory(suite/files)
add_subdirectory(suite/model)
add_subdirectory(suite/spilling)
if(MEMQUAY_HAS_CUDA)
  add_subdirectory(suite/cuda)
endif()
if(MEMQUAY_HAS_LEVEL_ZERO)
  add_subdirectory(suite/level_zero)
endif()
if(MEMQUAY_HAS_OPENCL)
  add_subdirectory(suite/opencl)
endif()
include(entries.cmake)

add_executable(memquay-base-test unit/base_test.c)
target_link_libraries(memquay-base-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.base COMMAND memquay-base-test)
add_executable(memquay-numa-test unit/numa_test.c)
target_link_libraries(memquay-numa-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.numa COMMAND memquay-numa-test)

set(command_topics usage loader settings load malformed bench cache adapters engines)
if(NOT MEMQUAY_SANITIZE)
  list(APPEND command_topics package torch)
endif()
foreach(topic IN LISTS command_topics)
  add_test(NAME command.${topic} COMMAND Python3::Interpreter -B -m unittest -v test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/command)
  set_tests_properties(command.${topic} PROPERTIES ENVIRONMENT MEMQUAY_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300)
endforeach()
if(NOT MEMQUAY_SANITIZE)
  set_tests_properties(command.torch PROPERTIES SKIP_REGULAR_EXPRESSION "has no PyTorch")
endif()
