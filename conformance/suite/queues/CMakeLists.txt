target_sources(memquay-conformance PRIVATE
  callbacks.c engine_tour.c engines.c events.c failures.c process.c queues.c)
