target_sources(memquay-conformance PRIVATE
  batch.c choice.c job.c tally.c)
