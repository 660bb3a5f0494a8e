target_sources(memquay-conformance PRIVATE
  budget.c generate.c generate_images.c generate_limits.c generate_operands.c generate_tall.c model.c model_threads.c
  oracle.c print.c region.c seeds.c shrink.c
  step_images.c step_locate.c step_mappings.c step_paging.c step_transfers.c step_views.c testbed.c trial.c trial_buffers.c
  trial_checks.c trial_images.c trial_tiers.c)
# The test's kernels go on the host adapter's native streams.
target_link_libraries(memquay-conformance PRIVATE memquay-host-parts)
if(MEMQUAY_SANITIZE MATCHES thread)
  # One thread runs these loops over every byte, and watching them would take most of the test's time.
  set_source_files_properties(oracle.c step_locate.c TARGET_DIRECTORY memquay-conformance
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
