target_sources(memquay-conformance PRIVATE events.c handles.c hangs.c images.c large.c memory.c support.c)
target_link_libraries(memquay-conformance PRIVATE memquay-level-zero-headers)

memquay_adapter(sysfs sysfs_adapter.c)
target_link_libraries(memquay-adapter-sysfs PRIVATE memquay-level_zero-parts)
set_target_properties(memquay-adapter-sysfs PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
