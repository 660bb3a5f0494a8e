target_sources(memquay-conformance PRIVATE
  batch.c choice.c declaration.c job.c tally.c)
