target_sources(memquay-conformance PRIVATE
  checkpoints.c dlpack.c limits.c overwriting.c slices.c support.c)
