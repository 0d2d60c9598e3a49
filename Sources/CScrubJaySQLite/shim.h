#if !__has_include(<sqlite3.h>)
#error "scrubjay needs the package libsqlite3-dev; 'make libraries' installs all that it needs"
#endif

#include <sqlite3.h>

/* Unlike the pragma, this also works inside a transaction. Swift cannot make the variadic call. */
static inline int scrubjay_enforce_foreign_keys(sqlite3 *database, int enforces) {
    return sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FKEY, enforces, (int *)0);
}
