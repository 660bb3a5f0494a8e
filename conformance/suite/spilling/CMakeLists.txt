target_sources(memquay-conformance PRIVATE
  adoption.c cache_damage.c cache_folder.c cache_format.c cache_leftovers.c cache_owners.c cache_privacy.c
  catalog.c colliding_names.c crashes.c eviction.c eviction_contention.c eviction_contents.c eviction_faults.c
  eviction_residents.c eviction_stalls.c eviction_threads.c file_sources.c file_system_faults.c
  format_reference.c full_disk.c policies.c producers.c read_only_folder.c remote_folder.c support.c
  range_producers.c segment_sources.c tier_settings.c unsure_disk.c)
target_sources(memquay-conformance PRIVATE full_device.c host_extents.c limit_checks.c limits.c replacement.c tier_limits.c)
target_include_directories(memquay-conformance SYSTEM PRIVATE ${MEMQUAY_XXHASH_INCLUDE_DIR})
