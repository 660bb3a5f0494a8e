memquay_library(memquay-checkpoint checkpoint
  checkpoint.c choice.c dlpack.c hub_cache.c impostor.c index.c json_file.c json_limits.c json_scalar.c layout.c
  listing.c load.c member.c metadata.c numbering.c quantized.c shard.c slice.c spelling.c survey.c tensor.c)
target_include_directories(memquay-checkpoint SYSTEM PRIVATE ${MEMQUAY_DLPACK_INCLUDE_DIR})
target_link_libraries(memquay-checkpoint PUBLIC memquay PRIVATE jansson::jansson utf8proc::utf8proc)
