target_sources(memquay PRIVATE
  cache_calls.c context.c limits.c lookup.c objects.c pools.c ports.c sharing.c)
