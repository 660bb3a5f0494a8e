target_sources(memquay-conformance PRIVATE
  descriptions.c descriptors.c support.c)

memquay_adapter(older older_adapter.c)
target_link_libraries(memquay-adapter-older PRIVATE memquay-host-parts)
set_target_properties(memquay-adapter-older PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${test_adapters})
