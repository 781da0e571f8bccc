pytest_plugins = ["mercer.properties.runners.plugin"]
