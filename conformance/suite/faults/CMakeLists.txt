target_sources(memquay-conformance PRIVATE
  device_faults.c)
