target_sources(memquay-conformance PRIVATE checkpoints.c long_commands.c on_request.c pages.c support.c)
