# Defines sigprof::sigprof, the shared library, and sigprof::static.
get_filename_component(_sigprof_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET sigprof::sigprof)
  add_library(sigprof::sigprof SHARED IMPORTED)
  set_target_properties(sigprof::sigprof PROPERTIES
    IMPORTED_LOCATION "${_sigprof_prefix}/lib/@SONAME@"
    IMPORTED_SONAME "@SONAME@"
    INTERFACE_INCLUDE_DIRECTORIES "${_sigprof_prefix}/include")

  add_library(sigprof::static STATIC IMPORTED)
  set_target_properties(sigprof::static PROPERTIES
    IMPORTED_LOCATION "${_sigprof_prefix}/lib/libsigprof.a"
    INTERFACE_LINK_LIBRARIES "pthread;rt;dl;m"
    INTERFACE_INCLUDE_DIRECTORIES "${_sigprof_prefix}/include")
endif()

unset(_sigprof_prefix)
