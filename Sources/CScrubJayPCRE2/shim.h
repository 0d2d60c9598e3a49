#if !__has_include(<pcre2.h>)
#error "scrubjay needs the package libpcre2-dev; 'make libraries' installs all that it needs"
#endif

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
