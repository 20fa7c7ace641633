"""The transport over gRPC, and all that imports grpcio."""
