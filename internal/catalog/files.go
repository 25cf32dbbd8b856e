package catalog

func fileTools() []Tool { return nil }
