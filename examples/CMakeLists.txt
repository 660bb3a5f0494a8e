add_executable(example-load-tensor load_tensor.c)
target_link_libraries(example-load-tensor PRIVATE Memquay::checkpoint)
