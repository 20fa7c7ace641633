// Checks of TLS keys and certificates. gRPC reports a bad one only as a failure
// to listen or to connect.
#ifndef TENSORWELL_CORE_PEM_PEM_H_
#define TENSORWELL_CORE_PEM_PEM_H_

#include <string>

namespace tensorwell {

bool HasPemCertificate(const std::string& pem);

// A private key that needs a passphrase does not count.
bool HasPemKey(const std::string& pem);

// Whether `key` is that of the first certificate in `chain`.
bool KeyMatchesCertificate(const std::string& key, const std::string& chain);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PEM_PEM_H_
