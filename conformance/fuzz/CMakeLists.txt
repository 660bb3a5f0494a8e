# tools/fuzz builds these with clang. This target is for compile_commands.json, and so for clang-tidy.
add_library(memquay-fuzz-targets OBJECT EXCLUDE_FROM_ALL
  cache_file.c checkpoint.c index.c selector.c settings.c sharing.c support.c without_context.c)
target_include_directories(memquay-fuzz-targets PRIVATE ${PROJECT_SOURCE_DIR}/loader)
target_link_libraries(memquay-fuzz-targets PRIVATE jansson::jansson)
