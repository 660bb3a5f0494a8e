target_sources(memquay-conformance PRIVATE
  device_faults.c early_release.c spill_damage.c)
