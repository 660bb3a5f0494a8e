target_sources(memquay PRIVATE
  cache_file.c cleaning.c damage.c device_read.c flushing.c folder.c format.c objects.c owner.c placing.c work_folder.c)
