target_sources(memquay PRIVATE device_read.c host_read.c listing.c producer.c segment_list.c source.c)
