target_sources(memquay PRIVATE
  cache_file.c folder.c format.c objects.c work_folder.c)
