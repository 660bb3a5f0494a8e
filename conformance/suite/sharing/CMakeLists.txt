target_sources(memquay-conformance PRIVATE messages.c processes.c sharing.c support.c)
