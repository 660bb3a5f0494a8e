target_sources(memquay-conformance PRIVATE
  background.c callbacks.c engine_tour.c engines.c event_reuse.c events.c failures.c process.c
  queue_pools.c queues.c releases.c)
