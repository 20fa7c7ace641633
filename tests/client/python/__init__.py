"""A package, so that these files may share names with those of other test folders."""
