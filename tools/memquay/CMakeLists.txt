add_executable(memquay-command
  cache.c info.c interrupt.c load.c loaded.c main.c options.c output.c permissions.c progress.c replace.c save.c
  target.c verify.c writer.c
  bench/bench.c bench/calls.c bench/copies.c bench/fills.c bench/images.c bench/launches.c bench/resident_launches.c
  bench/migrations.c
  bench/pools.c bench/raw_host.c bench/raw_trials.c bench/rects.c bench/row.c bench/sample.c bench/trials.c
  bench/evictions.c bench/scaling.c bench/scaling_commands.c bench/scaling_releases.c bench/sweeps.c bench/working_set.c
  bench/neighbour.c bench/streaming.c
  bench/crew.c bench/disk.c bench/files.c bench/pieces.c bench/probe.c bench/raw_disk.c bench/scratch.c
  bench/blocks.c bench/scattered_ranges.c
  bench/conversions.c bench/guest.c bench/loops.c bench/pages.c bench/sharing.c bench/sleep.c
  ${PROJECT_SOURCE_DIR}/common/base/setting_values.c)
target_include_directories(memquay-command PRIVATE .)
target_link_libraries(memquay-command PRIVATE memquay-checkpoint memquay-convert-host jansson::jansson Threads::Threads)
if(MEMQUAY_HAS_CUDA)
  target_sources(memquay-command PRIVATE bench/busy_cuda.c bench/raw_cuda.c)
  add_dependencies(memquay-command memquay-fatbin)
  set_source_files_properties(bench/raw_cuda.c PROPERTIES OBJECT_DEPENDS ${MEMQUAY_FATBIN}
                                                          COMPILE_DEFINITIONS KERNEL_IMAGE="${MEMQUAY_FATBIN}")
  target_link_libraries(memquay-command PRIVATE memquay-cuda-headers)
endif()
if(MEMQUAY_HAS_LEVEL_ZERO)
  target_sources(memquay-command PRIVATE bench/raw_level_zero.c)
  target_link_libraries(memquay-command PRIVATE memquay-level-zero-headers)
endif()
if(MEMQUAY_HAS_OPENCL)
  target_sources(memquay-command PRIVATE bench/busy_opencl.c bench/raw_opencl.c)
  target_link_libraries(memquay-command PRIVATE memquay-opencl-headers)
endif()

set_target_properties(memquay-command PROPERTIES OUTPUT_NAME memquay)
memquay_install_program(memquay-command)
