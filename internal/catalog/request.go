package catalog

func requestTools() []Tool { return nil }
