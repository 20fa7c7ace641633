tensorwell_test(stats_test SOURCES *.cc PRIVATE tensorwell::stats)
