import Glibc
import ScrubJay

// Nothing is buffered, and libcrypto's exit handler would take a tenth of a short command's time.
_exit(Tool.run(Host.arguments).rawValue)
