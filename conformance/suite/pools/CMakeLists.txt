target_sources(memquay-conformance PRIVATE
  churn.c pools.c stagers.c stalls.c support.c)
