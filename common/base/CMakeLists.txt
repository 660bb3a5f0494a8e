add_library(memquay-base OBJECT
  error.c failure.c interval_tree.c latch.c log.c machine.c numa.c ordered_set.c process.c range_map.c
  range_rebuild.c reaper.c run_list.c setting_table.c setting_values.c settings.c system_calls.c trace.c watch.c workers.c)
target_link_libraries(memquay-base PUBLIC Threads::Threads)
