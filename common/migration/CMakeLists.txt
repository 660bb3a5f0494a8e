target_sources(memquay PRIVATE
  batch.c clearing.c disk_copy.c engines.c fetch.c hops.c production.c reasons.c root.c transfers.c write_back.c)
