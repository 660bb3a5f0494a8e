target_sources(memquay PRIVATE
  layout.c residency.c space.c supply.c)
