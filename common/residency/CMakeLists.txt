target_sources(memquay PRIVATE
  layout.c pages.c residency.c space.c supply.c wide_uses.c)
