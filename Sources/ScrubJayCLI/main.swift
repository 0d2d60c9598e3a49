import ScrubJay

Host.exit(Tool.run(Host.arguments).rawValue)
