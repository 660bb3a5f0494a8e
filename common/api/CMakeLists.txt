target_sources(memquay PRIVATE
  exports.c layers.c startup.c tracing.c validation/call.c validation/descriptors.c validation/handles.c
  validation/reports.c validation/validation.c)
