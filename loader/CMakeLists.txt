add_library(memquay-loader OBJECT adapter_names.c adapter_record.c handshake.c loader.c search.c selector.c)
target_include_directories(memquay-loader PUBLIC .)
target_link_libraries(memquay-loader PUBLIC ${CMAKE_DL_LIBS})
