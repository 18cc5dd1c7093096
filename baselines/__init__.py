"""The methods that ship with fieldbench. Each registers through the `fieldbench.methods` group."""
