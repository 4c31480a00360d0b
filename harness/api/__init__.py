"""The Python interface, on top of the commands: `harness.run` and `harness.Results`."""
