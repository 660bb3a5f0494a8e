add_library(ze_software MODULE
  census.c commands.c context.c device.c driver.c events.c faults.c image_copies.c images.c imports.c kernels.c
  lists.c memory.c modules.c physical_memory.c portable_kernels.c profiles.c samplers.c tables.c virtual_memory.c)
target_link_libraries(ze_software PRIVATE memquay-driver-engine memquay-level-zero-headers)
set_target_properties(ze_software PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers)
# The kernels view bytes as wider types, and their loops are too slow when ThreadSanitizer watches each byte.
set_source_files_properties(portable_kernels.c PROPERTIES COMPILE_OPTIONS "-fno-strict-aliasing;-fno-sanitize=thread")

add_executable(memquay-ze-driver-test
  tests/main.c tests/rig.c tests/command_misuse.c tests/event_misuse.c tests/memory_misuse.c tests/object_misuse.c
  tests/image_misuse.c tests/image_rig.c tests/image_use.c tests/hardware.c tests/ordering.c tests/transfers.c
  tests/known_faults.c tests/paging.c)
target_link_libraries(memquay-ze-driver-test PRIVATE
  memquay-level-zero-headers ${MEMQUAY_ZE_LOADER} memquay-driver-harness Threads::Threads)
target_compile_definitions(memquay-ze-driver-test PRIVATE
  DRIVER_PATH="$<TARGET_FILE:ze_software>" SPIRV_PATH="${MEMQUAY_SPIRV}")
add_dependencies(memquay-ze-driver-test ze_software memquay-spirv)

# ThreadSanitizer would pause for a second at the exit of each scenario's process.
function(add_driver_test name wraps_handles)
  add_test(NAME driver.${name} COMMAND memquay-ze-driver-test)
  set_tests_properties(driver.${name} PROPERTIES TIMEOUT 300 LABELS "asan;tsan;level-zero"
    ENVIRONMENT "ZE_ENABLE_LOADER_INTERCEPT=${wraps_handles};TSAN_OPTIONS=atexit_sleep_ms=0")
endfunction()
add_driver_test(level-zero 0)
add_driver_test(level-zero-wrapped 1)
