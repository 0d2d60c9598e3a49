#if !__has_include(<utf8proc.h>)
#error "scrubjay needs the package libutf8proc-dev; 'make libraries' installs all that it needs"
#endif

#include <utf8proc.h>
