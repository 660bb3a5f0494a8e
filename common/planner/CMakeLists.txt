target_sources(memquay PRIVATE
  admission.c commit.c line.c open_range.c operands.c partial_write.c plan.c planner.c prepare.c small_write.c use.c)
