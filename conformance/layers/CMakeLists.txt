# Layers are chosen before the library starts, so their tests are a program of their own.
add_executable(memquay-layers-test main.c rig.c trace.c validation.c)
target_include_directories(memquay-layers-test PRIVATE ..)
target_link_libraries(memquay-layers-test PRIVATE memquay cmocka::cmocka jansson::jansson)

foreach(layer IN ITEMS validation trace)
  add_test(NAME layers.${layer} COMMAND memquay-layers-test host:0 ${layer})
  set_tests_properties(layers.${layer} PROPERTIES ENVIRONMENT MQY_ADAPTERS=host TIMEOUT 120 LABELS "asan;tsan")
  if(MEMQUAY_HAS_CUDA AND NOT MEMQUAY_SANITIZE)
    add_test(NAME cuda.${layer} COMMAND memquay-layers-test cuda:0 ${layer})
    set_tests_properties(cuda.${layer} PROPERTIES ENVIRONMENT MQY_ADAPTERS=cuda,host TIMEOUT 120 SKIP_RETURN_CODE 77
                                                  LABELS gpu)
  endif()
endforeach()
