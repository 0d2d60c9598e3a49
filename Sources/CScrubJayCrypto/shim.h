#if !__has_include(<openssl/evp.h>)
#error "scrubjay needs the package libssl-dev; 'make libraries' installs all that it needs"
#endif

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/pem.h>
