tensorwell_test(formula_test SOURCES *.cc PRIVATE tensorwell::formula)
