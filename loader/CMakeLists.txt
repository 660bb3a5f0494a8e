add_library(memquay-loader OBJECT handshake.c loader.c search.c selector.c)
target_include_directories(memquay-loader PUBLIC .)
target_link_libraries(memquay-loader PUBLIC ${CMAKE_DL_LIBS})
