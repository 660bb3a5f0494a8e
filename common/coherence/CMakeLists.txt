target_sources(memquay PRIVATE footprint.c stride_edit.c stride_map.c)
