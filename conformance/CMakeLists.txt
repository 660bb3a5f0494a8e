add_subdirectory(drivers)

# Adapters that exist for tests. They lie apart, so that only a test that asks for them finds them.
set(test_adapters ${PROJECT_BINARY_DIR}/test-adapters)
foreach(name IN ITEMS faulty integrated minimal misfit)
  memquay_adapter(${name} adapters/${name}.c)
  target_link_libraries(memquay-adapter-${name} PRIVATE memquay-host-parts)
  set_target_properties(memquay-adapter-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
endforeach()

add_subdirectory(suite)
add_subdirectory(faults)
include(entries.cmake)

add_executable(memquay-base-test unit/base_test.c)
target_link_libraries(memquay-base-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.base COMMAND memquay-base-test)
add_executable(memquay-numa-test unit/numa_test.c)
target_link_libraries(memquay-numa-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.numa COMMAND memquay-numa-test)
add_executable(memquay-paths-test unit/paths_test.c ../common/transfer/copy_path.c ../common/transfer/files/file_path.c)
target_link_libraries(memquay-paths-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.paths COMMAND memquay-paths-test)

add_subdirectory(layers)
add_subdirectory(command)
add_subdirectory(fuzz)
