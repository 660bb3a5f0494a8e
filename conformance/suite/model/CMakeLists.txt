target_sources(memquay-conformance PRIVATE model.c)
