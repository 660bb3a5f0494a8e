# Tests preload these. They have no sanitizer, whose library would have to come first.
foreach(name IN ITEMS interrupter poor-file-system)
  string(REPLACE - _ source ${name}.c)
  add_library(memquay-${name} MODULE ${source})
  set_target_properties(memquay-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-drivers
                                                   C_VISIBILITY_PRESET default)
  target_compile_options(memquay-${name} PRIVATE -fno-sanitize=all)
  target_link_options(memquay-${name} PRIVATE -fno-sanitize=all)
endforeach()

# Each test_TOPIC.py is the entry command.TOPIC.
file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM topics REPLACE "^test_(.*)\\.py$" "\\1")
if(MEMQUAY_SANITIZE) # These build or load programs that have no sanitizer.
  list(REMOVE_ITEM topics abi adapter_kit api fetch_content manual memory_limit package torch)
endif()
foreach(topic IN LISTS topics)
  add_test(NAME command.${topic} COMMAND Python3::Interpreter -B run_topic.py ${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(command.${topic} PROPERTIES ENVIRONMENT MEMQUAY_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300
                                                   SKIP_RETURN_CODE 77 LABELS asan)
endforeach()
set_tests_properties(command.bench PROPERTIES LABELS "") # It is too slow there.
set_property(TEST command.engines APPEND PROPERTY LABELS level-zero)
