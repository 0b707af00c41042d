# Builds static programs for CMAKE_SYSTEM_PROCESSOR, from nothing but the libraries in CMAKE_SYSROOT.
# packaging/sysroot.sh fills that folder.
set(TONNAGE_STATIC ON)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR)

set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)

# A cross compiler prefers its own C library, which gets no security updates, even to the sysroot's.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-pie -B${CMAKE_SYSROOT}/usr/lib/${triplet} -Wl,-z,relro,-z,now")

foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/${triplet}/pkgconfig)
