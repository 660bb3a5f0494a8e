target_sources(memquay-conformance PRIVATE
  cancellation.c changes.c conversion.c descriptors.c driver.c evidence.c merging.c mixtures.c pinned_pages.c pointers.c
  progress.c reads.c refusals.c remote.c routes.c scratch.c segment_reference.c shortage.c spy.c strided_writes.c
  strides.c support.c sync.c writes.c)
