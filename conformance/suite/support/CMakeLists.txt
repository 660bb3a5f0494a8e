target_sources(memquay-conformance PRIVATE
  fault_handler.c fixture.c float_reference.c lacks.c scenarios.c shape_reference.c system_hooks.c verdicts.c)
