# SKBUILD_SCRIPTS_DIR is the folder of a wheel that pip puts on PATH.
if(SKBUILD)
  install(TARGETS tonnage DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS tonnage)
endif()
