# Software drivers, which stand in for hardware in tests. They are never installed.
add_library(memquay-driver-engine STATIC
  engine/engine.c engine/extent.c engine/handles.c engine/memory.c engine/operand.c engine/operation.c
  engine/record.c engine/scheduler.c)
target_include_directories(memquay-driver-engine PUBLIC .)
target_link_libraries(memquay-driver-engine PUBLIC Threads::Threads)
# Its threads outlive a dlclose.
target_link_options(memquay-driver-engine INTERFACE LINKER:-z,nodelete)

# Runs a driver's own tests, each in a child process.
add_library(memquay-driver-harness STATIC harness/scenario.c)
target_include_directories(memquay-driver-harness PUBLIC . PRIVATE ..)
target_link_libraries(memquay-driver-harness PUBLIC cmocka::cmocka)

if(MEMQUAY_HAS_LEVEL_ZERO)
  add_subdirectory(level_zero)
  add_subdirectory(intel)
endif()
if(MEMQUAY_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(MEMQUAY_HAS_OPENCL)
  add_subdirectory(opencl)
endif()
