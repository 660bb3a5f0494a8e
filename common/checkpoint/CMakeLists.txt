memquay_library(memquay-checkpoint checkpoint checkpoint.c json_file.c layout.c load.c shard.c tensor.c)
target_link_libraries(memquay-checkpoint PUBLIC memquay PRIVATE jansson::jansson)
