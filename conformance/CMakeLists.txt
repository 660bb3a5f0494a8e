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

add_executable(memquay-base-test unit/base_test.c)
target_link_libraries(memquay-base-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.base COMMAND memquay-base-test)
add_executable(memquay-range-map-test unit/range_map_test.c unit/counted_memory.c)
target_link_libraries(memquay-range-map-test PRIVATE memquay-base cmocka::cmocka)
target_link_options(memquay-range-map-test PRIVATE LINKER:--wrap=malloc,--wrap=calloc)
add_test(NAME unit.range-map COMMAND memquay-range-map-test)
add_executable(memquay-interval-tree-test unit/interval_tree_test.c)
target_link_libraries(memquay-interval-tree-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.interval-tree COMMAND memquay-interval-tree-test)
add_executable(memquay-footprint-test unit/footprint_test.c ../common/coherence/footprint.c)
target_link_libraries(memquay-footprint-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.footprint COMMAND memquay-footprint-test)
add_executable(memquay-stride-map-test unit/stride_map_test.c unit/counted_memory.c
  ../common/coherence/footprint.c ../common/coherence/stride_edit.c ../common/coherence/stride_map.c)
target_link_libraries(memquay-stride-map-test PRIVATE memquay-base cmocka::cmocka)
target_link_options(memquay-stride-map-test PRIVATE LINKER:--wrap=malloc,--wrap=calloc)
add_test(NAME unit.stride-map COMMAND memquay-stride-map-test)
add_executable(memquay-numa-test unit/numa_test.c)
target_link_libraries(memquay-numa-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.numa COMMAND memquay-numa-test)
add_executable(memquay-paths-test unit/paths_test.c ../common/transfer/copy_path.c ../common/transfer/files/file_path.c)
target_link_libraries(memquay-paths-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.paths COMMAND memquay-paths-test)
set(store_sources
  cache/cache_file.c cache/cleaning.c cache/damage.c cache/folder.c cache/format.c cache/owner.c cache/work_folder.c
  queue/port.c source/host_read.c source/listing.c source/segment_list.c
  transfer/copy_path.c transfer/dtype.c transfer/host_move.c transfer/image_move.c transfer/move.c transfer/pipeline.c
  transfer/staged_copy.c transfer/staging.c transfer/store.c transfer/zero_store.c transfer/files/descriptors.c
  transfer/files/file.c transfer/files/history.c transfer/files/segments.c transfer/files/shape.c transfer/files/stamp.c)
list(TRANSFORM store_sources PREPEND ../common/)
add_executable(memquay-stores-test unit/stores_test.c unit/plain_device.c ${store_sources})
target_include_directories(memquay-stores-test SYSTEM PRIVATE ${MEMQUAY_XXHASH_INCLUDE_DIR})
target_link_libraries(memquay-stores-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.stores COMMAND memquay-stores-test)
add_executable(memquay-level-zero-faults-test unit/level_zero_faults_test.c ../adapters/level_zero/faults.c)
target_include_directories(memquay-level-zero-faults-test PRIVATE ../adapters)
target_link_libraries(memquay-level-zero-faults-test PRIVATE memquay-base cmocka::cmocka)
add_test(NAME unit.level-zero-faults COMMAND memquay-level-zero-faults-test)

get_directory_property(unit_tests TESTS)
set_tests_properties(${unit_tests} PROPERTIES LABELS "asan;tsan")

include(entries.cmake)
add_subdirectory(layers)
add_subdirectory(command)
add_subdirectory(fuzz)
