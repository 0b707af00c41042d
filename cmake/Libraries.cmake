# Finds the libraries, all of which Debian packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(loaded_late REQUIRED libcurl libssl>=3)
pkg_check_modules(libhwy REQUIRED IMPORTED_TARGET libhwy)
# Loading shared libraries is most of what `tonnage time` adds to a command, so these are linked in.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
foreach(library libdeflate libzstd minizip nettle pugixml re2 yaml-cpp zlib)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()
set(CMAKE_FIND_LIBRARY_SUFFIXES .so .a)
find_path(FLATBUFFERS_HEADERS flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_HEADERS protozero/pbf_reader.hpp REQUIRED)
include(cmake/Blake3.cmake)
include(cmake/LibArchive.cmake)

# These change targets that do not exist yet.
cmake_language(DEFER CALL include cmake/Install.cmake)
if(TONNAGE_STATIC)
  cmake_language(DEFER CALL include cmake/Static.cmake)
endif()
