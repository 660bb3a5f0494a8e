target_sources(memquay PRIVATE
  allocation.c device_memory.c file_pages.c host_memory.c native_image.c pages.c pool.c prospects.c queue_caches.c
  reclaim.c ring.c slabs.c)
