target_sources(memquay-conformance PRIVATE
  checkpoints.c dlpack.c slices.c support.c)
