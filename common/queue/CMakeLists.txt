target_sources(memquay PRIVATE
  background.c callback.c callers_code.c command.c command_list.c command_trace.c completion.c engine.c engine_policy.c event.c
  host_event.c job.c job_list.c job_streams.c job_threads.c lent_stream.c markers.c native_event.c obstacles.c port.c
  progress.c queue.c queue_pool.c queue_thread.c stream.c stream_calls.c submission.c waiters.c)
