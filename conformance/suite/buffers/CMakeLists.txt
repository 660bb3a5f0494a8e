target_sources(memquay-conformance PRIVATE
  acquiring.c block_refusals.c block_support.c block_tracking.c blocks.c
  buffers.c devices.c double_wraps.c fills.c freed_memory.c fresh_memory.c handles.c large.c launches.c
  mappings.c placement.c pointers.c rects.c refusals.c sub_buffers.c tall_rects.c views.c wrapping.c)
