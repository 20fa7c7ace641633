tensorwell_program(service_bench SOURCES *.cc
  PRIVATE tensorwell::client tensorwell::fill gRPC::grpc++ OpenSSL::Crypto)
add_dependencies(service_bench tensorwell-server)
