memquay_library(memquay-checkpoint checkpoint
  checkpoint.c dlpack.c hub_cache.c impostor.c index.c json_file.c json_limits.c layout.c listing.c load.c shard.c
  slice.c tensor.c)
target_include_directories(memquay-checkpoint SYSTEM PRIVATE ${MEMQUAY_DLPACK_INCLUDE_DIR})
target_link_libraries(memquay-checkpoint PUBLIC memquay PRIVATE jansson::jansson)
