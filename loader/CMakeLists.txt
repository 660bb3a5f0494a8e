add_library(memquay-loader OBJECT adapter_names.c adapter_record.c handshake.c loader.c search.c selector.c)
# Only for quoted names, since its search.h would hide the C library's.
target_compile_options(memquay-loader PUBLIC -iquote${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(memquay-loader PUBLIC ${CMAKE_DL_LIBS})
