# What the suite runs on. Each topic is a CTest entry, named PROFILE.TOPIC. lacks.txt says what each profile lacks.

# ASAN, TSAN and MEMCHECK list the topics that get the label of that name; all get LABELS.
# Only a GPU may be absent. For the others, a skip would hide a broken adapter.
function(add_conformance profile selector)
  cmake_parse_arguments(PARSE_ARGV 2 entry GPU "" "WITH;ENVIRONMENT;TOPICS;LABELS;ASAN;TSAN;MEMCHECK")
  if(entry_GPU AND MEMQUAY_SANITIZE) # GPU drivers do not run under the sanitizers.
    return()
  endif()
  if(NOT entry_WITH)
    set(entry_WITH host:*)
  endif()
  list(JOIN entry_WITH $<SEMICOLON> partners)
  set(options --lacks ${CMAKE_CURRENT_SOURCE_DIR}/lacks.txt --profile ${profile})
  if(entry_GPU)
    list(APPEND entry_LABELS gpu)
  else()
    list(APPEND options --required)
  endif()
  foreach(topic IN LISTS entry_TOPICS)
    add_test(NAME ${profile}.${topic}
             COMMAND memquay-conformance --device ${selector} --with ${partners} ${options} ${topic})
    set(environment ${entry_ENVIRONMENT})
    # The full length everywhere would cost minutes. Each profile takes other model programs.
    if(NOT entry_GPU AND (MEMQUAY_SANITIZE OR NOT profile STREQUAL host))
      string(MD5 hash ${profile})
      string(SUBSTRING ${hash} 0 4 hash)
      math(EXPR first_seed "0x${hash}")
      if(topic MATCHES "^model-(tight|paged)$")
        list(APPEND environment MEMQUAY_MODEL_SEEDS=0:24)
      else()
        list(APPEND environment MEMQUAY_MODEL_SEEDS=${first_seed}:60 MEMQUAY_STRESS_MOVES=60)
      endif()
    elseif(entry_GPU AND topic MATCHES "^model-(tight|paged)$") # their programs make many small calls to the driver
      list(APPEND environment MEMQUAY_MODEL_SEEDS=0:48)
    endif()
    set(labels ${entry_LABELS})
    foreach(label IN ITEMS asan tsan memcheck)
      string(TOUPPER ${label} keyword)
      if(topic IN_LIST entry_${keyword})
        list(APPEND labels ${label})
      endif()
    endforeach()
    set_tests_properties(${profile}.${topic} PROPERTIES ENVIRONMENT "${environment}" LABELS "${labels}" TIMEOUT 300
                                                        SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

set(one_device_topics buffers queues views files conversion failures checkpoints process engines large
  pools churn file-routes file-progress limits host-extents replacement)
set(models model model-tight model-paged)
set(two_device_topics devices ${models} subbuffers fills rects mappings acquiring launches placement wrapping handles
  pointers events refusals images image-access textures stagers callbacks eviction policies sources
  file-writes file-segments stress tall-rects blocks paging on-request sharing)
set(topics declaration ${one_device_topics} ${two_device_topics})
# These hardly depend on the adapter, so the software drivers leave them out.
set(folder_topics catalog cache-folder crashes tier-settings tier-limits model-threads)
# For a driver's further profiles. These two topics are long, and hardly depend on the profile.
set(profile_topics ${topics} interop)
list(REMOVE_ITEM profile_topics large churn)
set(test_path MQY_ADAPTER_PATH=${test_adapters})

# The sanitizers are slow, so each runs nearly all topics on the host adapter, and elsewhere some of these groups.
set(usual_topics ${topics} ${folder_topics} struct-sizes)
list(REMOVE_ITEM usual_topics large churn crashes tier-settings)
set(lifetime_topics acquiring callbacks events handles launches mappings refusals stagers subbuffers textures views
  wrapping)
set(short_topics ${lifetime_topics} buffers checkpoints devices engines failures image-access placement pools process
  queues)
set(transfer_topics ${models} blocks conversion files fills images pointers rects)
set(spilling_topics eviction policies sources paging on-request sharing)
set(file_topics file-progress file-routes file-segments file-writes)

add_conformance(host host:0 ENVIRONMENT MQY_ADAPTERS=host TOPICS ${topics} ${folder_topics} struct-sizes file-pages
  ASAN ${usual_topics} large churn TSAN ${usual_topics})
# Handles without addresses, and more threads than any machine gets by default.
add_conformance(host-handles host:0 ENVIRONMENT MQY_ADAPTERS=host MQY_HOST_HANDLES=on MQY_IO_THREADS=64
  TOPICS ${topics} ASAN ${short_topics} stress TSAN ${lifetime_topics} stress)
# Three devices that are all peers. The other entries mix adapters, or have two.
add_conformance(host-three host:0 ENVIRONMENT MQY_ADAPTERS=host MQY_HOST_DEVICES=3 TOPICS ${models} model-threads
  LABELS asan TSAN model model-paged model-threads)
add_conformance(minimal minimal:0 ENVIRONMENT MQY_ADAPTERS=minimal,host ${test_path} MQY_SLOT_SIZE=192K
  TOPICS ${topics} ASAN ${short_topics} ${transfer_topics} ${file_topics})
add_conformance(integrated integrated:0 ENVIRONMENT MQY_ADAPTERS=integrated,host ${test_path} TOPICS ${topics}
  ASAN ${short_topics} ${transfer_topics} ${spilling_topics} ${file_topics} TSAN ${lifetime_topics})
add_conformance(faulty faulty:0 ENVIRONMENT MQY_ADAPTERS=faulty,host ${test_path}
  TOPICS device-faults eviction-faults full-device file-driver LABELS asan tsan)

# The layers must not change what a correct program sees.
set(layered_topics buffers checkpoints acquiring launches mappings wrapping handles events refusals images stagers
  callbacks sources catalog file-progress struct-sizes stress paging on-request sharing)
add_conformance(layered host:0 TOPICS ${layered_topics} LABELS asan
  TSAN ${lifetime_topics} sources catalog file-progress struct-sizes stress
  ENVIRONMENT MQY_ADAPTERS=host MQY_LAYERS=validation,trace MQY_TRACE_FILE=${PROJECT_BINARY_DIR}/layered-trace.json)
list(TRANSFORM layered_topics PREPEND layered.)
set_tests_properties(${layered_topics} PROPERTIES FAIL_REGULAR_EXPRESSION "is stale|leaked")

# compute-sanitizer would not follow the processes that some topics start, and churn only allocates.
set(memcheck_topics ${topics} ${folder_topics})
list(REMOVE_ITEM memcheck_topics process crashes tier-settings churn)
add_conformance(cuda cuda:0 GPU ENVIRONMENT MQY_ADAPTERS=cuda,host TOPICS ${topics} ${folder_topics} file-pages
  MEMCHECK ${memcheck_topics} file-pages)
if(MEMQUAY_HAS_CUDA)
  add_conformance(cuda cuda:0 GPU ENVIRONMENT MQY_ADAPTERS=cuda,twin,host ${test_path} TOPICS interop LABELS memcheck)
endif()

if(MEMQUAY_HAS_LEVEL_ZERO)
  add_conformance(level-zero-gpu level_zero:0 GPU LABELS level-zero ENVIRONMENT MQY_ADAPTERS=level_zero,host
    TOPICS ${topics} ${folder_topics} interop file-pages)

  set(software_ze ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:ze_software> ZE_ENABLE_VALIDATION_LAYER=1
    ZE_ENABLE_PARAMETER_VALIDATION=1 TSAN_OPTIONS=atexit_sleep_ms=0)
  set(on_ze LABELS level-zero ENVIRONMENT ${software_ze} MQY_ADAPTERS=level_zero,host)
  set(wrapped ZE_ENABLE_LOADER_INTERCEPT=1)
  # With these, a queue changes engine at nearly every command.
  set(every_engine UR_L0_USE_COPY_ENGINE=1 UR_L0_USE_COPY_ENGINE_FOR_D2D_COPY=1 UR_L0_USE_COPY_ENGINE_FOR_FILL=1
    UR_L0_USE_COMPUTE_ENGINE=-1)
  add_conformance(ze-dg2 level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=dg2 ${wrapped} TOPICS ${topics} interop file-pages
    ASAN ${short_topics} ${transfer_topics} ${spilling_topics} stress interop)
  add_conformance(ze-pvc level_zero:0 WITH level_zero:0.1 ${on_ze} MEMQUAY_ZE_PROFILE=pvc ${every_engine}
    TOPICS ${profile_topics} large ASAN ${short_topics} interop)
  add_conformance(ze-tiles level_zero:0.0 WITH level_zero:0.1 level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=pvc ${wrapped}
    TOPICS devices ${models} pointers ASAN devices)
  add_conformance(ze-integrated level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=integrated TOPICS ${topics} interop
    ASAN ${short_topics} ${spilling_topics} interop TSAN ${lifetime_topics} interop)
  add_conformance(ze-peers level_zero:0 WITH level_zero:1 host:0 ${on_ze} MEMQUAY_ZE_PROFILE=peers ${every_engine}
    ${wrapped} MQY_FILE_ROUTE=buffered TOPICS ${profile_topics}
    ASAN ${short_topics} ${spilling_topics} stress interop TSAN ${short_topics} stress interop)
  add_conformance(ze-strangers level_zero:1 WITH level_zero:0 host:0 ${on_ze} MEMQUAY_ZE_PROFILE=strangers
    UR_L0_USE_COPY_ENGINE=0 MEMQUAY_ZE_REFUSE_IMPORTS=1 TOPICS ${profile_topics} ASAN ${short_topics} interop)
  add_conformance(ze-no-kernels level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=strangers MEMQUAY_ZE_REFUSE_KERNELS=1
    TOPICS interop file-pages ASAN interop TSAN interop)
  add_conformance(ze-no-sharing level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=dg2@33944 TOPICS declaration paging sharing)
  if(NOT MEMQUAY_SANITIZE) # It sleeps for five seconds.
    add_conformance(ze-integrated level_zero:0 ${on_ze} MEMQUAY_ZE_PROFILE=integrated TOPICS poll-a-hung-device)
  endif()

  # Kernel drivers that bind memory, as sysfs shows them. Intel's own i915 does so only for a discrete device.
  set(sysfs ${PROJECT_BINARY_DIR}/ze-sysfs)
  file(WRITE ${sysfs}/xe/bus/pci/drivers/xe/fffe:3b:00.0 "")
  file(WRITE ${sysfs}/i915/bus/pci/devices/fffe:3b:00.0/drm/card1/prelim_uapi_version "")
  set(on_sysfs LABELS asan tsan level-zero ENVIRONMENT ${software_ze} MQY_ADAPTERS=sysfs,host ${test_path})
  foreach(kernel IN ITEMS xe i915)
    add_conformance(ze-${kernel} sysfs:0 ${on_sysfs} MEMQUAY_ZE_SYSFS=${sysfs}/${kernel} MEMQUAY_ZE_BINDS_MEMORY=1
      TOPICS residency)
  endforeach()
  add_conformance(ze-i915-integrated sysfs:0 ${on_sysfs} MEMQUAY_ZE_SYSFS=${sysfs}/i915 MEMQUAY_ZE_PROFILE=integrated
    TOPICS textures)

  add_test(NAME spirv.valid COMMAND spirv-val --target-env opencl1.2 ${MEMQUAY_SPIRV})
  foreach(gpu IN ITEMS dg2 pvc tgllp)
    add_test(NAME spirv.${gpu} COMMAND ocloc compile -spirv_input -file ${MEMQUAY_SPIRV} -device ${gpu} -out_dir ocloc
                                       -options -ze-opt-greater-than-4GB-buffer-required)
  endforeach()
endif()

if(MEMQUAY_HAS_OPENCL)
  add_conformance(opencl-gpu opencl:gpu GPU ENVIRONMENT MQY_ADAPTERS=opencl,host
    TOPICS ${topics} ${folder_topics} interop file-pages)
  add_conformance(cuda-opencl cuda:0 GPU WITH opencl:gpu host:0 ENVIRONMENT MQY_ADAPTERS=cuda,opencl,host
    TOPICS ${two_device_topics})

  # Other OpenCL drivers stay out of it: the sanitizers cannot load Intel's.
  file(WRITE ${PROJECT_BINARY_DIR}/pocl-vendors/pocl.icd "libpocl.so.2\n")
  set(pocl OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/pocl-vendors/ "POCL_DEVICES=pthread pthread"
    POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
  if(MEMQUAY_SANITIZE)
    # Building a kernel leaks inside PoCL. The interop topic counts our own objects, which this hides too.
    list(APPEND pocl ASAN_OPTIONS=intercept_tls_get_addr=0
      LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/pocl.supp)
  endif()
  # PoCL takes its own locks in both orders when an event fails, so ThreadSanitizer leaves out interop.
  add_conformance(pocl opencl:cpu WITH opencl:cpu host:0 ENVIRONMENT ${pocl} MQY_ADAPTERS=opencl,host
    TOPICS ${topics} interop file-pages ASAN ${short_topics} ${spilling_topics} interop TSAN ${lifetime_topics})
  add_conformance(pocl-early opencl:cpu WITH opencl:cpu host:0
    ENVIRONMENT ${pocl} MQY_ADAPTERS=opencl,host ${test_path}/early TOPICS queues acquiring events interop
    LABELS asan TSAN queues acquiring events)
endif()

if(MEMQUAY_HAS_LEVEL_ZERO AND MEMQUAY_HAS_OPENCL)
  add_conformance(mixed host:0 WITH level_zero:0 opencl:cpu LABELS asan
    ENVIRONMENT ${software_ze} ${pocl} MQY_ADAPTERS=opencl,level_zero,host MQY_HOST_DEVICES=1 TOPICS ${models})
  # Kernels miss imports on this release, and OpenCL's pinned memory is one.
  add_conformance(ze-new-integrated level_zero:0 WITH opencl:cpu LABELS asan tsan level-zero
    ENVIRONMENT ${software_ze} ${pocl} MQY_ADAPTERS=opencl,level_zero MEMQUAY_ZE_PROFILE=integrated@39122 TOPICS interop)
endif()
include(drivers/cuda/entries.cmake)
