target_sources(memquay-conformance PRIVATE
  fixture.c float_reference.c scenarios.c shape_reference.c system_hooks.c)
