target_sources(memquay PRIVATE
  callback.c callers_code.c command.c command_trace.c completion.c engine.c engine_policy.c event.c host_event.c lent_stream.c
  native_event.c port.c queue.c queue_pool.c side.c stream_calls.c submission.c)
