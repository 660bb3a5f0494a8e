target_sources(memquay-conformance PRIVATE sharing.c)
target_link_libraries(memquay-conformance PRIVATE memquay-cuda-headers)
add_conformance(cuda cuda:0 "" interop)
