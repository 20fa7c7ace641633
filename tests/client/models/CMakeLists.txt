tensorwell_test(models_test SOURCES *.cc PRIVATE tensorwell::models)
