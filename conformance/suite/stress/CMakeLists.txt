target_sources(memquay-conformance PRIVATE moves.c stress.c)
