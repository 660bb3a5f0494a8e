target_sources(memquay-conformance PRIVATE blocks.c checkpoints.c long_commands.c on_request.c pages.c support.c)
