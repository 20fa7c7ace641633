// Fills a tensor and takes a determinant with stock gRPC and the installed protos.
//
//   npm install && node main.js 127.0.0.1:50051 /usr/share/tensorwell/proto
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [address = "127.0.0.1:50051", protos = "/usr/share/tensorwell/proto"] = process.argv.slice(2);

// 64-bit integers arrive as strings, since a Number would round them.
const definition = loader.loadSync("tensorwell/v1/service.proto", {
  includeDirs: [protos],
  longs: String,
});
const { TensorService } = grpc.loadPackageDefinition(definition).tensorwell.v1;
const client = new TensorService(address, grpc.credentials.createInsecure());

// A tensor of any size comes as consecutive runs of little-endian bytes.
const spec = { shape: [2, 2], dtype: "INT32", seed: 42, uniform: { high: 100 } };
const chunks = [];
for await (const response of client.fill({ spec, encoding: "RAW" })) {
  chunks.push(response.tensor.data);
}
const data = Buffer.concat(chunks);
console.log("fill:", new Int32Array(new Uint8Array(data).buffer).join(" "));

const det = promisify(client.det).bind(client);
const answer = await det({ matrices: { shape: spec.shape, dtype: spec.dtype, data } });
console.log("det:", answer.exact[0]);

client.close();
