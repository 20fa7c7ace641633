tensorwell_test(formats_test SOURCES *.cc PRIVATE tensorwell::formats tensorwell::onnx)
