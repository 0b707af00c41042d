if(TONNAGE_SANITIZE MATCHES "fuzzer")
  # The target NAME.cpp; the remaining arguments are what it links.
  function(add_fuzz_target name)
    add_executable(fuzz_${name} driver.cpp subject.cpp ${name}.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE FUZZ_SUBJECTS=${name}_subjects)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  endfunction()

  # The rest of their folder parses nothing, and takes minutes to instrument.
  set(log_readers diagnose/diagnosis diagnose/log_lines diagnose/signature ledger/record runner/markers runner/metrics_file)
  list(TRANSFORM log_readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
  add_library(log_readers STATIC ${log_readers})
  target_link_libraries(log_readers PUBLIC matrix store_format)

  # Reporting each comparison of a loop over data would take half the time, and teach the fuzzer nothing.
  file(GLOB_RECURSE kernels "${PROJECT_SOURCE_DIR}/src/*_simd.cpp")
  set_property(SOURCE ${kernels} DIRECTORY "${PROJECT_SOURCE_DIR}"
    APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
else()
  # Never linked. This keeps the sources before the usual compiler and clang-tidy.
  add_library(fuzz_sources OBJECT driver.cpp subject.cpp)
  target_compile_definitions(fuzz_sources PRIVATE FUZZ_SUBJECTS=codec_subjects)
  target_compile_options(fuzz_sources PRIVATE -O0)
  target_link_libraries(fuzz_sources PRIVATE runner)

  function(add_fuzz_target name)
    target_sources(fuzz_sources PRIVATE ${name}.cpp)
  endfunction()
endif()

add_fuzz_target(codec chunk codec)
add_fuzz_target(store ledger store_upkeep)
add_fuzz_target(text ci log_readers)
add_fuzz_target(s3 backend)
add_fuzz_target(lines ci store_upkeep)
add_fuzz_target(formats formats)

if(TARGET fuzz_codec)
  # Tracing the loops that make up its data would only slow it.
  target_compile_options(fuzz_codec PRIVATE -fno-sanitize=fuzzer-no-link)
endif()
