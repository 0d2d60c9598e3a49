#if !__has_include(<archive.h>)
#error "scrubjay needs the package libarchive-dev; 'make libraries' installs all that it needs"
#endif
#if !__has_include(<lz4frame.h>) || !__has_include(<snappy-c.h>) || !__has_include(<brotli/decode.h>)
#error "scrubjay needs the packages liblz4-dev, libsnappy-dev and libbrotli-dev; 'make libraries' installs all that it needs"
#endif

#include <archive.h>
#include <archive_entry.h>
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <bzlib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zstd.h>
