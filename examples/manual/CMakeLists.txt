# The manual's samples are excerpts of these programs. Each checks its results, and may use the path that it is given.
foreach(name first buffers files images interop paging pools queues sharing spilling)
  add_executable(example-manual-${name} ${name}.c)
  target_link_libraries(example-manual-${name} PRIVATE Memquay::memquay)
  if(MEMQUAY_HAS_TESTS)
    add_test(NAME example.manual-${name} COMMAND example-manual-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.data)
    set_tests_properties(example.manual-${name} PROPERTIES TIMEOUT 60 LABELS "asan;tsan"
                         ENVIRONMENT "MQY_ADAPTERS=host;TSAN_OPTIONS=atexit_sleep_ms=0")
  endif()
endforeach()
