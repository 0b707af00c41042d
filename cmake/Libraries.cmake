# Finds the libraries, all of which Debian packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
foreach(library absl_strings absl_time libarchive libcurl libdeflate libhwy libzstd openssl pugixml re2 yaml-cpp)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()
find_path(FLATBUFFERS_HEADERS flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_HEADERS protozero/pbf_reader.hpp REQUIRED)
find_path(UTFCPP_HEADERS utf8cpp/utf8.h REQUIRED)
include(cmake/Blake3.cmake)

# These change targets that do not exist yet.
cmake_language(DEFER CALL include cmake/Install.cmake)
if(TONNAGE_STATIC)
  cmake_language(DEFER CALL include cmake/Static.cmake)
endif()
