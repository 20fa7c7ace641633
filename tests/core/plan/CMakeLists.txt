tensorwell_test(plan_test SOURCES *.cc PRIVATE tensorwell::plan)
