target_sources(memquay-conformance PRIVATE
  device_faults.c spill_damage.c)
