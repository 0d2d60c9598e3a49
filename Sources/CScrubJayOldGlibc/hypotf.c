#include <math.h>

/* Swift's static Glibc overlay refers to hypotf, which glibc 2.35 gave a new symbol version. That alone would keep the
   command from starting on glibc 2.34, so it carries its own. hypotl still has its first version. */
__attribute__((visibility("hidden"))) float hypotf(float x, float y) { return (float)hypotl(x, y); }
