# Static, since the host adapter and the command use it too.
add_library(memquay-convert-host STATIC convert_host.c)
# Below this level, GCC leaves its loops scalar.
target_compile_options(memquay-convert-host PRIVATE -O3)
