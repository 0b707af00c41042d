# What a binary that loads nothing at run time needs beyond StaticToolchain.cmake.
target_link_libraries(formats PUBLIC crypto z)
target_sources(tonnage PRIVATE packaging/self_contained.cpp)
target_link_options(tonnage PRIVATE -s LINKER:--wrap=nl_langinfo)
