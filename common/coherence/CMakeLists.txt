target_sources(memquay PRIVATE footprint.c)
