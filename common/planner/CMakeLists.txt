target_sources(memquay PRIVATE
  admission.c commit.c line.c long_command.c open_range.c operands.c partial_write.c plan.c planner.c prefetch.c
  prepare.c small_write.c use.c)
