pytest_plugins = ["mercer.properties.plugin"]
