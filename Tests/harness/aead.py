"""AES-256-GCM from libcrypto, which Python's own library lacks."""

import ctypes

SET_TAG = 0x11


def open_box(key: bytes, box: bytes, context: str) -> bytes:
    """Opens a nonce, ciphertext and tag, and raises if they are not authentic."""
    crypto = ctypes.CDLL("libcrypto.so.3")
    crypto.EVP_CIPHER_CTX_new.restype = crypto.EVP_aes_256_gcm.restype = ctypes.c_void_p
    state, count = ctypes.c_void_p(crypto.EVP_CIPHER_CTX_new()), ctypes.byref(ctypes.c_int())
    body, bound = box[12:-16], context.encode()
    plain = ctypes.create_string_buffer(len(body))
    results = [
        crypto.EVP_DecryptInit_ex(state, ctypes.c_void_p(crypto.EVP_aes_256_gcm()), None, key, box[:12]),
        crypto.EVP_DecryptUpdate(state, None, count, bound, len(bound)),
        crypto.EVP_DecryptUpdate(state, plain, count, body, len(body)),
        crypto.EVP_CIPHER_CTX_ctrl(state, SET_TAG, 16, box[-16:]),
        crypto.EVP_DecryptFinal_ex(state, plain, count),
    ]
    crypto.EVP_CIPHER_CTX_free(state)
    if set(results) != {1}:
        raise ValueError(f"the box for {context} does not open")
    return plain.raw
