target_sources(memquay-conformance PRIVATE
  acquiring.c buffers.c devices.c fills.c handles.c large.c launches.c mappings.c placement.c pointers.c rects.c
  refusals.c sub_buffers.c views.c wrapping.c)
