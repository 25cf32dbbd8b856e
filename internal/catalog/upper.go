package catalog

func upperTools() []Tool { return nil }
