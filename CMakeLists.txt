cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of the optimised build")
project(tonnage VERSION 0.2.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Parsing library headers is most of the cost of building and linting, so a folder is one unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

option(TONNAGE_TESTS "Build the unit tests" ON)
set(TONNAGE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
if(TONNAGE_SANITIZE)
  add_compile_options(-fsanitize=${TONNAGE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${TONNAGE_SANITIZE})
endif()

include(cmake/Libraries.cmake)
include(cmake/Embed.cmake)

add_library(project_options INTERFACE)
target_include_directories(project_options INTERFACE src)
target_compile_options(project_options INTERFACE -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
  # GCC 12 reports overlapping copies that cannot happen inside std::string's operator+.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# Under a sanitizer GCC 12 loses track of which std::optional holds a value.
if(TONNAGE_SANITIZE)
  target_compile_options(project_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
target_compile_definitions(project_options INTERFACE TONNAGE_VERSION="${PROJECT_VERSION}")

# One library for each folder of src/; the remaining arguments are what it links.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  string(REPLACE / _ name ${folder})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC project_options ${ARGN})
  # Highway compiles a kernel file once for each instruction set by including it again.
  list(FILTER sources INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

add_folder(base fmt::fmt nlohmann_json::nlohmann_json PkgConfig::absl_time PkgConfig::re2 Threads::Threads)
add_folder(os base)
add_folder(chunk os blake3 PkgConfig::libhwy)
add_folder(codec base PkgConfig::libhwy PkgConfig::libzstd)
add_folder(formats os PkgConfig::libarchive PkgConfig::libhwy)
add_folder(net os PkgConfig::libcurl PkgConfig::openssl)
add_folder(backend net PkgConfig::libdeflate PkgConfig::pugixml)
add_folder(matrix os PkgConfig::absl_strings PkgConfig::yaml-cpp)
add_folder(gate base)
add_folder(ci net)
add_folder(store/format backend chunk codec)
add_folder(store/local store_format formats)
add_folder(store/protocol store_format)
add_folder(store/read store_local store_protocol)
add_folder(store/write store_local store_protocol)
add_folder(store/cache store_read)
add_folder(store/upkeep store_read store_write)
add_folder(ledger ci formats store_protocol)
add_folder(inspect store_read store_write)
add_folder(diagnose ledger matrix)
add_folder(share ci inspect)
add_folder(runner ci diagnose gate inspect ledger)
add_folder(report ci gate inspect ledger matrix)
embed_assets(report)
add_folder(cli report runner share store_cache store_upkeep)

add_executable(tonnage src/main.cpp)
target_link_libraries(tonnage PRIVATE cli)

add_subdirectory(bench)

if(TONNAGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
