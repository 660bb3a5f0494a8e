# Preloaded by test_save_file_systems.py. It has no sanitizer, whose library would have to come first.
add_library(memquay-poor-file-system MODULE poor_file_system.c)
set_target_properties(memquay-poor-file-system PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers
                                                          C_VISIBILITY_PRESET default)
target_compile_options(memquay-poor-file-system PRIVATE -fno-sanitize=all)
target_link_options(memquay-poor-file-system PRIVATE -fno-sanitize=all)

# Each test_TOPIC.py is the entry command.TOPIC.
file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM topics REPLACE "^test_(.*)\\.py$" "\\1")
if(MEMQUAY_SANITIZE) # These build or load programs that have no sanitizer.
  list(REMOVE_ITEM topics abi adapter_kit api fetch_content manual memory_limit package torch)
endif()
foreach(topic IN LISTS topics)
  add_test(NAME command.${topic} COMMAND Python3::Interpreter -B -m unittest -v test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(command.${topic} PROPERTIES ENVIRONMENT MEMQUAY_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300)
endforeach()
if(NOT MEMQUAY_SANITIZE)
  set_tests_properties(command.torch PROPERTIES SKIP_REGULAR_EXPRESSION "has no PyTorch")
endif()
