target_sources(memquay-conformance PRIVATE long_commands.c on_request.c pages.c support.c)
