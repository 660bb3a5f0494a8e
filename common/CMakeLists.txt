memquay_library(memquay memquay)
# Each folder uses only those before it.
foreach(folder IN ITEMS base kernels queue pool transfer cache source coherence residency migration eviction planner objects runtime api)
  add_subdirectory(${folder})
endforeach()
get_target_property(core_sources memquay SOURCES)
list(FILTER core_sources EXCLUDE REGEX /exports.c$)
set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS
                            "-include;${CMAKE_CURRENT_SOURCE_DIR}/api/core_names.h")
target_include_directories(memquay SYSTEM PRIVATE ${MEMQUAY_XXHASH_INCLUDE_DIR})
target_link_libraries(memquay PRIVATE memquay-base memquay-convert-host memquay-loader)
# Its threads and its exit hook outlive a dlclose.
target_link_options(memquay PRIVATE LINKER:-z,nodelete)
# A runtime may export stubs of our names that call through mqy_api, whose members must not lead back to them.
target_link_options(memquay PRIVATE LINKER:-Bsymbolic-functions)
