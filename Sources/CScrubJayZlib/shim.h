#if !__has_include(<zlib.h>)
#error "scrubjay needs the package zlib1g-dev; 'make libraries' installs all that it needs"
#endif

#include <zlib.h>
