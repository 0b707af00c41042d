# Debian ships BLAKE3's official C and assembly only as source, inside librust-blake3-dev.
file(GLOB blake3_candidates ${CMAKE_SYSROOT}/usr/share/cargo/registry/blake3-*/c)
find_path(BLAKE3_SOURCE_DIR blake3_dispatch.c PATHS ${blake3_candidates} REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(blake3_sources blake3.c blake3_dispatch.c blake3_portable.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  foreach(isa sse2 sse41 avx2 avx512)
    list(APPEND blake3_sources blake3_${isa}_x86-64_unix.S)
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND blake3_sources blake3_neon.c)
endif()
list(TRANSFORM blake3_sources PREPEND ${BLAKE3_SOURCE_DIR}/)

add_library(blake3 STATIC ${blake3_sources})
target_include_directories(blake3 SYSTEM PUBLIC ${BLAKE3_SOURCE_DIR})
set_target_properties(blake3 PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
