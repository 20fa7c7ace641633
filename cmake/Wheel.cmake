# What `pip install .` puts into the Python package: the engine and the programs.

# They keep finding libraries outside the system's folders, such as conda-forge's.
set_target_properties(tensorwell tensorwell-server tensorwell_c PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tensorwell tensorwell-server RUNTIME DESTINATION tensorwell/bin)
# A wheel cannot hold the link from the short name.
install(TARGETS tensorwell_c LIBRARY DESTINATION tensorwell/lib NAMELINK_SKIP)
