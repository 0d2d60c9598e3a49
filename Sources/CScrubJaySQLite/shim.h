#if !__has_include(<sqlite3.h>)
#error "scrubjay needs the package libsqlite3-dev; 'make libraries' installs all that it needs"
#endif

#include <sqlite3.h>
