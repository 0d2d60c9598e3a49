import Glibc

exit(Tool.run(Arguments.ofProcess).rawValue)
