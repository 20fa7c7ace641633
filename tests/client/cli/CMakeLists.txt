tensorwell_test(cli_test SOURCES *_test.cc PRIVATE tensorwell::cli)
